#include "graph/input.h"
#include "topology/topology.h"

namespace pyhybrid {
namespace {

std::tuple<Tensor, Tensor> topology_results(const Tensor& edge_index, const Tensor& ptr,
                                            c10::SymInt nodes) {
  check_graph_shapes(edge_index, ptr);
  return {allocate_encodings(ptr, std::move(nodes), kNodeColumns),
          allocate_encodings(ptr, edge_index.sym_size(1), kEdgeColumns)};
}

std::tuple<Tensor, Tensor> topology_cpu(const Tensor& edge_index, const Tensor& ptr, Index nodes) {
  const GraphInput input(edge_index, ptr, nodes);
  const auto [node, edge] = topology_results(edge_index, ptr, nodes);
  input.run<TopologicalEncodings>(encodings_view(node), encodings_view(edge));
  return {node, edge};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def(
      "topological_encodings(Tensor edge_index, Tensor ptr, SymInt nodes) -> (Tensor, Tensor)");
  library.impl("topological_encodings", c10::kCPU, TORCH_FN(topology_cpu));
  library.impl("topological_encodings", c10::kMeta, TORCH_FN(topology_results));
}

}  // namespace pyhybrid

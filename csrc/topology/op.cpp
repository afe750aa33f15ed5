#include "graph/encode.h"
#include "topology/topology.h"

namespace pyhybrid {
namespace {

struct Topology {
  static constexpr const char* name = "topological_encodings";
  static constexpr int kMaxGpuNodes = kMaxGpuTopologyNodes;

  static TensorPair results(const Tensor& edge_index, const Tensor& ptr, c10::SymInt nodes) {
    return allocate_for_nodes_and_edges(edge_index, ptr, std::move(nodes), kNodeColumns,
                                        kEdgeColumns);
  }

  static void on_cpu(const GraphInput& input, Matrix<float> node, Matrix<float> edge) {
    input.run<TopologicalEncodings>(node, edge);
  }
  static void on_gpu(Queue& queue, const SmallGraphs& graphs, Matrix<float> node,
                     Matrix<float> edge) {
    TopologicalEncodings<Isa::gpu>::run(queue, graphs, node, edge);
  }

  static Topology example() { return {}; }
  static Tensor comparable(const Tensor& edge) { return edge; }
};

TensorPair topology(const Tensor& edge_index, const Tensor& ptr, Index nodes) {
  return encode(Topology{}, edge_index, ptr, nodes);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  define_encoding(library, Topology::name, "", &topology, &Topology::results);
}

}  // namespace pyhybrid

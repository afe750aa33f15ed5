#include "graph/encode.h"
#include "rings/rings.h"

namespace pyhybrid {
namespace {

struct Rings {
  static TensorPair results(const Tensor& edge_index, const Tensor& ptr, c10::SymInt nodes) {
    return allocate_for_nodes_and_edges(edge_index, ptr, std::move(nodes), kNodeRingColumns,
                                        kEdgeRingColumns);
  }

  static void on_cpu(const GraphInput& input, Matrix<float> node, Matrix<float> edge) {
    input.run<RingEncodings>(node, edge);
  }
};

TensorPair rings(const Tensor& edge_index, const Tensor& ptr, Index nodes) {
  return encode_through_cpu(Rings{}, edge_index, ptr, nodes);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def("ring_encodings(Tensor edge_index, Tensor ptr, SymInt nodes) -> (Tensor, Tensor)");
  for (const auto device : {c10::kCPU, c10::kCUDA}) library.impl("ring_encodings", device, &rings);
  library.impl("ring_encodings", c10::kMeta, &Rings::results);
}

}  // namespace pyhybrid

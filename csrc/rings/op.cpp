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
  define_encoding(library, "ring_encodings", "", &rings, &Rings::results);
}

}  // namespace pyhybrid

#include "graph/encode.h"
#include "walks/walks.h"

namespace pyhybrid {
namespace {

struct Walks {
  Index k;

  TensorPair results(const Tensor& edge_index, const Tensor& ptr, c10::SymInt nodes) const {
    TORCH_CHECK_VALUE(k >= 0, "k must not be negative, but is ", k);
    return allocate_for_nodes_and_edges(edge_index, ptr, std::move(nodes), k, k);
  }

  static void on_cpu(const GraphInput& input, Matrix<float> node, Matrix<float> edge) {
    input.run<WalkEncodings>(node, edge);
  }
};

TensorPair walks(const Tensor& edge_index, const Tensor& ptr, Index k, Index nodes) {
  return encode_through_cpu(Walks{k}, edge_index, ptr, nodes);
}

TensorPair results(const Tensor& edge_index, const Tensor& ptr, Index k, c10::SymInt nodes) {
  return Walks{k}.results(edge_index, ptr, std::move(nodes));
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  define_encoding(library, "walk_encodings", "int k, ", &walks, &results);
}

}  // namespace pyhybrid

#include "graph/encode.h"
#include "laplacian/laplacian.h"

namespace pyhybrid {
namespace {

template <template <Isa> class Kernel>
struct Laplacian {
  static constexpr bool kVectors =
      std::is_same_v<Kernel<Isa::gpu>, LaplacianEigenvectors<Isa::gpu>>;
  static constexpr const char* name = kVectors ? "laplacian_eigenvectors" : "laplacian_encodings";
  static constexpr int kMaxGpuNodes = kMaxGpuLaplacianNodes;

  Index k;

  TensorPair results(const Tensor& edge_index, const Tensor& ptr, c10::SymInt nodes) const {
    check_graph_shapes(edge_index, ptr);
    TORCH_CHECK_VALUE(k >= 0, "k must not be negative, but is ", k);
    return {allocate_encodings(ptr, kVectors ? ptr.sym_size(0) - 1 : nodes, k),
            allocate_encodings(ptr, kVectors ? nodes : edge_index.sym_size(1), k)};
  }

  static void on_cpu(const GraphInput& input, Matrix<float> first, Matrix<float> second) {
    input.run<Kernel>(first, second);
  }
  static void on_gpu(Queue& queue, const SmallGraphs& graphs, Matrix<float> first,
                     Matrix<float> second) {
    Kernel<Isa::gpu>::run(queue, graphs, first, second);
  }

  // More than a GPU finds at once. Even, so that none of the ring's pairs of vectors is cut in two.
  static Laplacian example() { return {10}; }
  static Tensor comparable(const Tensor& second) {
    return kVectors ? second.view({-1, 5, 2}).square().sum(2) : second;
  }
};

template <class Operator>
TensorPair laplacian(const Tensor& edge_index, const Tensor& ptr, Index k, Index nodes) {
  return encode(Operator{k}, edge_index, ptr, nodes);
}

template <class Operator>
TensorPair results(const Tensor& edge_index, const Tensor& ptr, Index k, c10::SymInt nodes) {
  return Operator{k}.results(edge_index, ptr, std::move(nodes));
}

template <class Operator>
void define(torch::Library& library) {
  define_encoding(library, Operator::name, "int k, ", &laplacian<Operator>, &results<Operator>);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  define<Laplacian<LaplacianEigenvectors>>(library);
  define<Laplacian<LaplacianEncodings>>(library);
}

}  // namespace pyhybrid

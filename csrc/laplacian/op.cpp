#include "graph/input.h"
#include "laplacian/laplacian.h"

namespace pyhybrid {
namespace {

using TensorPair = std::tuple<Tensor, Tensor>;

void check_arguments(const Tensor& edge_index, const Tensor& ptr, Index k) {
  check_graph_shapes(edge_index, ptr);
  TORCH_CHECK_VALUE(k >= 0, "k must not be negative, but is ", k);
}

TensorPair eigenvector_results(const Tensor& edge_index, const Tensor& ptr, Index k,
                               c10::SymInt nodes) {
  check_arguments(edge_index, ptr, k);
  return {allocate_encodings(ptr, ptr.sym_size(0) - 1, k),
          allocate_encodings(ptr, std::move(nodes), k)};
}

TensorPair encoding_results(const Tensor& edge_index, const Tensor& ptr, Index k,
                            c10::SymInt nodes) {
  check_arguments(edge_index, ptr, k);
  return {allocate_encodings(ptr, std::move(nodes), k),
          allocate_encodings(ptr, edge_index.sym_size(1), k)};
}

template <template <Isa> class Kernel, auto results>
TensorPair laplacian_cpu(const Tensor& edge_index, const Tensor& ptr, Index k, Index nodes) {
  const GraphInput input(edge_index, ptr, nodes);
  const auto [first, second] = results(edge_index, ptr, k, nodes);
  input.run<Kernel>(encodings_view(first), encodings_view(second));
  return {first, second};
}

template <template <Isa> class Kernel, auto results>
void define(torch::Library& library, const std::string& name) {
  const char* signature =
      "(Tensor edge_index, Tensor ptr, int k, SymInt nodes) -> (Tensor, Tensor)";
  library.def((name + signature).c_str());
  library.impl(name.c_str(), c10::kCPU, &laplacian_cpu<Kernel, results>);
  library.impl(name.c_str(), c10::kMeta, results);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  define<LaplacianEigenvectors, eigenvector_results>(library, "laplacian_eigenvectors");
  define<LaplacianEncodings, encoding_results>(library, "laplacian_encodings");
}

}  // namespace pyhybrid

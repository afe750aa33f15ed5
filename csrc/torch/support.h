// What every op.cpp needs: choosing a kernel, checking inputs and allocating results.
#pragma once

#include "common/isa.h"
#include "torch/pool.h"

namespace pyhybrid {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

// Follows torch's own choice, so ATEN_CPU_CAPABILITY=default selects the portable kernels.
Isa best_isa();

// Calls body.operator()<isa>().
template <class Body>
void dispatch(Body body) {
#ifdef PYHYBRID_HAS_AVX2
  if (best_isa() == Isa::avx2) return body.template operator()<Isa::avx2>();
#endif
  body.template operator()<Isa::portable>();
}

// Calls body.operator()<isa, T>() with the element type of `like`.
template <class Body>
void dispatch(const Tensor& like, Body body) {
  const auto type = like.scalar_type();
  TORCH_CHECK_TYPE(type == at::kFloat || type == at::kDouble, "expected float32 or float64, got ",
                   type);
  dispatch([&]<Isa isa>() {
    type == at::kFloat ? body.template operator()<isa, float>()
                       : body.template operator()<isa, double>();
  });
}

// Uninitialised, contiguous, and of the type and device of `like`.
inline Tensor allocate(const Tensor& like, c10::SymIntArrayRef shape) {
  if (like.is_cpu()) return empty_from_pool(C10_AS_INTARRAYREF_SLOW(shape), like.scalar_type());
  return at::empty_symint(shape, like.options());
}

inline Tensor allocate(const Tensor& like) { return allocate(like, like.sym_sizes()); }

// Any size, in the `shape` of `check_shape`.
inline constexpr Index kAny = -1;

// Raises unless `tensor` has this shape and element type.
void check_shape(const char* name, const Tensor& tensor, c10::SymIntArrayRef shape,
                 at::ScalarType type);

// Raises unless the contiguous `ptr` rises, without falling, from 0 to `total` or `kAny`.
void check_offsets(const char* name, const Tensor& ptr, Index total);

// Raises unless each value of the contiguous `index` lies in [0, count).
void check_indices(const char* name, const Tensor& index, Index count);

}  // namespace pyhybrid

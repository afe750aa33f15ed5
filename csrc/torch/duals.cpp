// On the CPU, the loops of at::complex and at::imag are scalar, and would take a seventh of a step.

#include "torch/duals.h"

#include <ATen/ops/complex.h>
#include <ATen/ops/imag.h>

#include "common/parallel.h"

namespace pyhybrid {
namespace {

template <class Body>
void for_ranges(const Tensor& like, Body body) {
  dispatch(like, [&]<Isa, class T>() {
    Partition::even(like.numel(), 4).run([&](Index, Index begin, Index end) {
      body.template operator()<T>(begin, end);
    });
  });
}

}  // namespace

Tensor as_duals(const Tensor& value, const Tensor& tangent) {
  if (!value.is_cpu()) {
    const auto dual_type = c10::toComplexType(value.scalar_type());
    return tangent.defined() ? at::complex(value, tangent) : value.to(dual_type);
  }
  const Tensor values = value.contiguous(),
               tangents = tangent.defined() ? tangent.contiguous() : tangent;
  const Tensor duals = empty_from_pool(value.sizes(), c10::toComplexType(value.scalar_type()));
  for_ranges(value, [&]<class T>(Index begin, Index end) {
    const T *x = values.const_data_ptr<T>(),
            *dx = tangents.defined() ? tangents.const_data_ptr<T>() : nullptr;
    auto* out = static_cast<Dual<T>*>(duals.data_ptr());
    for (Index i = begin; i < end; ++i) out[i] = {x[i], dx ? dx[i] : T{}};
  });
  return duals;
}

Tensor tangents_of(const Tensor& duals) {
  if (!duals.is_cpu()) return at::imag(duals).contiguous();
  const Tensor tangents = empty_from_pool(duals.sizes(), c10::toRealValueType(duals.scalar_type()));
  for_ranges(tangents, [&]<class T>(Index begin, Index end) {
    const auto* in = static_cast<const Dual<T>*>(duals.const_data_ptr());
    T* out = tangents.data_ptr<T>();
    for (Index i = begin; i < end; ++i) out[i] = in[i].tangent;
  });
  return tangents;
}

}  // namespace pyhybrid

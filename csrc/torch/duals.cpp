// On the CPU, the loops of at::complex and at::imag are scalar, and would take a seventh of a step.

#include "torch/duals.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/complex.h>
#include <ATen/ops/imag.h>

#include "common/parallel.h"
#include "torch/operator.h"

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

Tensor interleave(const Tensor& value, const OptionalTensor& given) {
  const Tensor tangent = given.value_or(Tensor());
  if (given) check_shape("tangent", tangent, value.sym_sizes(), value.scalar_type());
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

Tensor take_tangents(const Tensor& given) {
  const Tensor duals = given.contiguous();
  const Tensor tangents = empty_from_pool(duals.sizes(), c10::toRealValueType(duals.scalar_type()));
  for_ranges(tangents, [&]<class T>(Index begin, Index end) {
    const auto* in = static_cast<const Dual<T>*>(duals.const_data_ptr());
    T* out = tangents.data_ptr<T>();
    for (Index i = begin; i < end; ++i) out[i] = in[i].tangent;
  });
  return tangents;
}

// Operators, so that a `Tape` sees them.
TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def("_as_duals(Tensor value, Tensor? tangent) -> Tensor");
  library.def("_tangents_of(Tensor duals) -> Tensor");
  library.impl("_as_duals", c10::kCPU, &interleave);
  library.impl("_tangents_of", c10::kCPU, &take_tangents);
}

}  // namespace

Tensor as_duals(const Tensor& value, const Tensor& tangent) {
  if (value.is_cpu()) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    return call_operator("_as_duals", {value, tangent.defined() ? tangent : c10::IValue()})
        .toTensor();
  }
  const auto dual_type = c10::toComplexType(value.scalar_type());
  return tangent.defined() ? at::complex(value, tangent) : value.to(dual_type);
}

Tensor tangents_of(const Tensor& duals) {
  if (duals.is_cpu()) return call_operator("_tangents_of", {duals}).toTensor();
  return at::imag(duals).contiguous();
}

}  // namespace pyhybrid

#include "torch/support.h"

#include <ATen/Version.h>

#include <algorithm>
#include <span>

namespace pyhybrid {
namespace {

std::span<const Index> values(const Tensor& tensor) {
  return {tensor.const_data_ptr<Index>(), static_cast<size_t>(tensor.numel())};
}

std::string describe(c10::SymIntArrayRef shape) {
  std::string text;
  for (const auto& size : shape) {
    text += (text.empty() ? "" : ", ") + (size.maybe_as_int() == kAny ? "any" : c10::str(size));
  }
  return "[" + text + "]";
}

}  // namespace

Isa best_isa() {
  static const Isa isa = at::get_cpu_capability().starts_with("AVX") ? Isa::avx2 : Isa::portable;
  return isa;
}

void check_shape(const char* name, const Tensor& tensor, c10::SymIntArrayRef shape,
                 at::ScalarType type) {
  const auto fits = [](const c10::SymInt& wanted, const c10::SymInt& actual) {
    return wanted.maybe_as_int() == kAny || wanted.sym_eq(actual).expect_true(__FILE__, __LINE__);
  };
  TORCH_CHECK_VALUE(std::ranges::equal(shape, tensor.sym_sizes(), fits), name, " must have shape ",
                    describe(shape), ", not ", describe(tensor.sym_sizes()));
  TORCH_CHECK_TYPE(tensor.scalar_type() == type, name, " must be of type ", type, ", not ",
                   tensor.scalar_type());
}

void check_offsets(const char* name, const Tensor& ptr, Index total) {
  const auto offsets = values(ptr);
  if (total == kAny && !offsets.empty()) total = offsets.back();
  TORCH_CHECK_VALUE(!offsets.empty() && offsets.front() == 0 && offsets.back() == total &&
                        std::ranges::is_sorted(offsets),
                    name, " must rise from 0 to ", total, " without falling");
}

void check_indices(const char* name, const Tensor& index, Index count) {
  for (const Index value : values(index)) {
    TORCH_CHECK_INDEX(0 <= value && value < count, name, " names node ", value, ", but there are ",
                      count, " nodes");
  }
}

}  // namespace pyhybrid

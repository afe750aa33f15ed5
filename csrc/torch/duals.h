// Dual numbers travel between operators as complex tensors, whose layout they share.
#pragma once

#include "torch/support.h"

namespace pyhybrid {

// `tangent` may be undefined, for zero.
Tensor as_duals(const Tensor& value, const Tensor& tangent);

Tensor tangents_of(const Tensor& duals);

// While one lives on a thread, operators there take complex tensors for dual numbers.
struct DualMode {
  explicit DualMode(bool on = true) { active = on; }
  ~DualMode() { active = false; }
  static inline thread_local bool active = false;
};

}  // namespace pyhybrid

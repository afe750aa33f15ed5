// Activation functions and their slopes, on vectors.
#pragma once

#include "common/dual.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
PYHYBRID_INLINE inline Vec<T> sigmoid(Vec<T> x) {
  const Vec<T> exponent = vmin(constant<T>(60), x * Real<T>(-M_LOG2E));
  return Real<T>(1) / (vexp2(exponent) + Real<T>(1));
}

// The slope of x sigmoid(x), given `gate` = sigmoid(x).
template <class T>
PYHYBRID_INLINE inline Vec<T> silu_slope(Vec<T> x, Vec<T> gate) {
  return gate * (x * (Real<T>(1) - gate) + Real<T>(1));
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

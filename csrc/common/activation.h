// Activation functions and their slopes.
#pragma once

#include "common/arithmetic.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
PYHYBRID_SHARED Vec<T> sigmoid(Vec<T> x) {
  const Vec<T> exponent = vmin(constant<T>(60), x * Real<T>(-M_LOG2E));
  return Real<T>(1) / (vexp2(exponent) + Real<T>(1));
}

// A function's value and its slope. What a caller leaves unused is not computed.
template <class T>
struct Activated {
  Vec<T> value, slope;
};

template <class T>
PYHYBRID_SHARED Activated<T> silu(Vec<T> x) {
  const Vec<T> gate = sigmoid<T>(x);
  return {x * gate, gate * (x * (Real<T>(1) - gate) + Real<T>(1))};
}

template <class T>
PYHYBRID_SHARED Activated<T> softplus(Vec<T> x) {
  const auto positive = x > Vec<T>{};
  const Vec<T> u = vexp2(where(positive, -x, x) * Real<T>(M_LOG2E));
  // log(1 + u) = 2 atanh(s), and s is at most a third.
  const Vec<T> s = u * (Real<T>(1) / (u + Real<T>(2))), squared = s * s;
  constexpr int kTerms = sizeof(Real<T>) == 4 ? 7 : 17;
  Vec<T> series = constant<T>(2.0 / (2 * kTerms - 1));
  PYHYBRID_UNROLL
  for (int term = kTerms - 1; term > 0; --term)
    series = series * squared + Real<T>(2.0 / (2 * term - 1));
  return {where(positive, x, Vec<T>{}) + s * series,
          where(positive, constant<T>(1), u) * (Real<T>(1) / (u + Real<T>(1)))};
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

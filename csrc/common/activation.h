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

// A function's value and its slope. What a caller leaves unused is not computed.
template <class T>
struct Activated {
  Vec<T> value, slope;
};

template <class T>
PYHYBRID_INLINE inline Activated<T> silu(Vec<T> x) {
  const Vec<T> gate = sigmoid<T>(x);
  return {x * gate, gate * (x * (Real<T>(1) - gate) + Real<T>(1))};
}

template <class T>
PYHYBRID_INLINE inline Activated<T> softplus(Vec<T> x) {
  const auto positive = x > Vec<T>{};
  const Vec<T> u = vexp2(where(positive, -x, x) * Real<T>(M_LOG2E));
  // log(1 + u) = 2 atanh(s), and s is at most a third.
  const Vec<T> s = u * (Real<T>(1) / (u + Real<T>(2))), squared = s * s;
  constexpr int kTerms = sizeof(Real<T>) == 4 ? 7 : 17;
  Vec<T> series = constant<T>(2.0 / (2 * kTerms - 1));
#pragma GCC unroll 16
  for (int term = kTerms - 1; term > 0; --term)
    series = series * squared + Real<T>(2.0 / (2 * term - 1));
  return {where(positive, x, Vec<T>{}) + s * series,
          where(positive, constant<T>(1), u) * (Real<T>(1) / (u + Real<T>(1)))};
}

// Sets `size` values to f of `x`, which may be the same memory, and `slopes`, if set, to f's
// slopes. Both targets have room for whole vectors.
template <class T, class Function>
void activate(Function f, const T* x, Index size, T* values, T* slopes) {
  const auto run = [&]<bool kSlopes>() PYHYBRID_INLINE {
    const auto put = [&](Index i, Activated<T> y) PYHYBRID_INLINE {
      store(values + i, y.value);
      if (kSlopes) store(slopes + i, y.slope);
    };
    constexpr int kTogether = Plain<T> ? 4 : 2;  // one vector alone would wait on its own results
    Index i = 0;
    for (; i + kTogether * kLanes<T> <= size; i += kTogether * kLanes<T>) {
      Activated<T> y[kTogether];
#pragma GCC unroll 4
      for (int v = 0; v < kTogether; ++v) y[v] = f(load(x + i + v * kLanes<T>));
#pragma GCC unroll 4
      for (int v = 0; v < kTogether; ++v) put(i + v * kLanes<T>, y[v]);
    }
    for (; i < size; i += kLanes<T>) put(i, f(load(x + i, size - i)));
  };
  slopes ? run.template operator()<true>() : run.template operator()<false>();
}

template <class T>
void activate_silu(const T* x, Index size, T* values, T* slopes) {
  activate([](Vec<T> v) PYHYBRID_INLINE { return silu<T>(v); }, x, size, values, slopes);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// Activation functions over whole tiles, on the CPU.
#pragma once

#include "common/activation.h"
#include "common/dual.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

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

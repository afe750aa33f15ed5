// The arithmetic of common/simd.h for a GPU, where a thread is one lane and its vector one number.
#pragma once

#include <cmath>
#include <type_traits>

#include "gpu/platform.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct VectorOf {
  using Aligned = T;
};

template <class T>
using Vec = typename VectorOf<T>::Aligned;

template <class V>
using LaneOf = V;

// clang-format off
template <class Mask, class V> PYHYBRID_SHARED V where(Mask mask, V a, V b) { return mask ? a : b; }
template <class V> PYHYBRID_SHARED V vmin(V a, V b) { return a < b ? a : b; }
template <class V> PYHYBRID_SHARED V vmax(V a, V b) { return a > b ? a : b; }
PYHYBRID_SHARED float vsqrt(float x) { return sqrtf(x); }
PYHYBRID_SHARED double vsqrt(double x) { return sqrt(x); }
PYHYBRID_SHARED float vexp2(float x) { return exp2f(x); }
PYHYBRID_SHARED double vexp2(double x) { return exp2(x); }
// clang-format on

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

#pragma once

#include "common/arithmetic.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// For a row s with the gradient g: out = scale s, and the gradient of s is scale g - slope s.
// V is a number or a vector of them.
template <class T, class V>
struct RowBound {
  V scale, slope;

  PYHYBRID_SHARED static RowBound of(V s_dot_s, V s_dot_g, Index width) {
    const Real<T> share = Real<T>(1) / width;
    const V scale = Real<T>(1) / vsqrt(s_dot_s * share + Real<T>(1));
    return {scale, s_dot_g * scale * scale * scale * share};
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

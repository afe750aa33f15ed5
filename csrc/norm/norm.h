// Layer normalisation of each row, as torch's with its default epsilon.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct NormArguments {
  Operand<T> x, weight, bias;  // [rows, width], [width], [width]
  Result<T> out;
};

inline constexpr double kEpsilon = 1e-5;

PYHYBRID_DECLARE_KERNEL(Norm, NormArguments);

}  // namespace pyhybrid

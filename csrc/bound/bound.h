// out = s / sqrt(1 + mean(s^2)) for each row s of x + change. Small rows stay as they are, and the
// root mean square of none reaches one.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct BoundArguments {
  Operand<T> x, change;  // of one shape
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(Bound, BoundArguments);

}  // namespace pyhybrid

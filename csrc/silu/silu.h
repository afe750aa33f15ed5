// out = silu(x) * factor + addend, where either of the last two may be absent.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct SiluArguments {
  Operand<T> x, factor, addend;  // all of one shape
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(Silu, SiluArguments);

}  // namespace pyhybrid

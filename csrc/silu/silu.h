// out = silu(x) * factor + addend, where either of the last two may be absent.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct SiluArguments {
  Operand<T> x, factor, addend;  // all of one shape
  Result<T> out;

  Index rows() const { return x.value.rows; }
  Index channels() const { return x.value.columns; }
};

PYHYBRID_DECLARE_KERNEL(Silu, SiluArguments);

}  // namespace pyhybrid

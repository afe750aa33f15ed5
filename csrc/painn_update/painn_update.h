// The per-channel steps of PaiNN's update. `mixed` is [nodes, 3, 2 width]: for each axis, the two
// linear images [u, v] of a node's vectors.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct UpdateArguments {
  Operand<T> mixed, scalars;
  Index width;
  Result<T> out;

  Index rows() const { return mixed.value.rows; }
  Index channels() const { return width; }
};

// out = [scalars, sqrt(|v|² + 1e-8)], which is smooth where v vanishes.
PYHYBRID_DECLARE_KERNEL(AppendLengths, UpdateArguments);

// With scalars = [a, b, c], out = [a + b <u, v>, c u]: a scalar part and three vector components.
PYHYBRID_DECLARE_KERNEL(GateVectors, UpdateArguments);

}  // namespace pyhybrid

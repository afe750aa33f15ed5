// Zeroes each value with the probability `rate`, and divides the others by 1 - rate. Which ones is
// a hash of the seed and the place, so no mask is stored, and the backward pass is the same map.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct DropoutArguments {
  Operand<T> x;
  const Index* seed;  // on the device, so that a recorded step sees it change
  double rate;
  Result<T> out;

  Index rows() const { return x.value.rows; }
  Index channels() const { return x.value.columns; }
};

PYHYBRID_DECLARE_KERNEL(Dropout, DropoutArguments);

}  // namespace pyhybrid

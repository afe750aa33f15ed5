// out = f(x) weightᵀ + bias, where f is SiLU if `activate`, and nothing otherwise.
// Activating on the way in means that an MLP stores one tensor per hidden layer, not two.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct LinearArguments {
  Operand<T> x, weight, bias;  // [rows, in], [out, in], and [out] or absent
  bool activate;
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(Linear, LinearArguments);

}  // namespace pyhybrid

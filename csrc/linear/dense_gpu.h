// A linear layer on a GPU, for the `linear` operator and for the layers within other kernels.
#pragma once

#include "gpu/queue.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// out = f(x) weightᵀ + bias, where f is SiLU if `activate`.
template <class T>
struct Dense {
  Operand<T> weight, bias = {};
  bool activate = false;
  bool transposed = false;  // whether the weight is [in, out]

  void forward(Queue& queue, Input<T> x, Matrix<T> out) const;
  // Fills the gradients that are set. That of x may take the place of its value.
  void backward(Queue& queue, Operand<T> x, Input<T> grad) const;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

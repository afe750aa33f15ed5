// A view of a matrix, with which operators hand tensors to kernels.
#pragma once

#include <type_traits>

#include "common/isa.h"

namespace pyhybrid {

// Rows are contiguous and `stride` values apart. A null view stands for an absent tensor.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0, columns = 0, stride = columns;

  constexpr T* operator[](Index row) const { return data + row * stride; }
  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, stride};
  }

  constexpr Matrix row_range(Index first, Index count) const {
    return {(*this)[first], count, columns, stride};
  }
  constexpr Matrix column_range(Index first, Index count) const {
    return {data + first, rows, count, stride};
  }
};

// A matrix that is only read. T is not deduced from it, so a writable one converts.
template <class T>
using Input = Matrix<const std::type_identity_t<T>>;

// An argument of a differentiable operator. `grad` is set in a backward pass that wants it, and
// the kernel then fills all of it.
template <class T>
struct Operand {
  Input<T> value;
  Matrix<T> grad;

  Operand row_range(Index first, Index count) const {
    return {value ? value.row_range(first, count) : value,
            grad ? grad.row_range(first, count) : grad};
  }
};

// The result: the forward pass fills `value`, and the backward pass reads `grad`.
template <class T>
struct Result {
  Matrix<T> value;
  Input<T> grad;
};

class Queue;

// The two passes of the operator whose arguments are an `Arguments<T>`.
#define PYHYBRID_DECLARE_KERNEL(Kernel, Arguments)                        \
  template <Isa, class T>                                                 \
  struct Kernel {                                                         \
    static void forward(const Arguments<T>&);                             \
    static void backward(const Arguments<T>&);                            \
  };                                                                      \
  template <class T>                                                      \
  struct Kernel<Isa::gpu, T> {                                            \
    PYHYBRID_GPU_ENTRY static void forward(Queue&, const Arguments<T>&);  \
    PYHYBRID_GPU_ENTRY static void backward(Queue&, const Arguments<T>&); \
  }

}  // namespace pyhybrid

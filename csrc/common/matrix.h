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

  T* operator[](Index row) const { return data + row * stride; }
  explicit operator bool() const { return data != nullptr; }
  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, stride};
  }

  Matrix row_range(Index first, Index count) const {
    return {(*this)[first], count, columns, stride};
  }
  Matrix column_range(Index first, Index count) const {
    return {data + first, rows, count, stride};
  }
};

// A matrix that is only read. T is not deduced from it, so a writable one converts.
template <class T>
using Input = Matrix<const std::type_identity_t<T>>;

}  // namespace pyhybrid

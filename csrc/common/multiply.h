// Products of tiles. BLAS is not used: at widths like 46 it reaches half of the processor's peak,
// and a call costs more than a whole product within one molecule.
#pragma once

#include "common/lookahead.h"
#include "common/tile.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// The left factor. It is read one value at a time, so it needs no padding and may be transposed.
template <class T>
struct Factor {
  const T* data;
  Index rows, columns, row_step, column_step;
};

template <class T>
Factor<std::remove_const_t<T>> as_is(Matrix<T> matrix) {
  return {matrix.data, matrix.rows, matrix.columns, matrix.stride, 1};
}

template <class T>
Factor<std::remove_const_t<T>> transposed(Matrix<T> matrix) {
  return {matrix.data, matrix.columns, matrix.rows, 1, matrix.stride};
}

// Writes start + a b to the first a.rows rows of `product`, reading the first a.columns rows of b.
// Rows of b and `start` are read in whole vectors, as a tile's can be. `start` may be absent, the
// product itself, or one row with a stride of zero.
template <class T>
void multiply(Matrix<T> product, const Factor<T>& a, Input<T> b, Input<T> start = {},
              Lookahead* lookahead = nullptr);

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

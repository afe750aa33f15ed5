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

// A matrix whose entries are whole vectors of a tile. Its steps still count values.
template <class T>
struct VectorFactor : Factor<T> {};

template <class T>
VectorFactor<T> vectors_of(Matrix<T> tile) {
  return {{tile.data, tile.rows, tile.columns / kLanes<T>, tile.stride, kLanes<T>}};
}

template <class T>
VectorFactor<T> transposed_vectors(Matrix<T> tile) {
  return {{tile.data, tile.columns / kLanes<T>, tile.rows, kLanes<T>, tile.stride}};
}

// As `multiply`, but each lane has a product of its own.
template <class T>
void multiply_lanewise(Matrix<T> product, const VectorFactor<T>& a, const VectorFactor<T>& b,
                       Input<T> start = {});

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

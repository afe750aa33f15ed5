// Work space for kernels: small matrices whose rows are whole, aligned vectors.
#pragma once

#include <algorithm>
#include <vector>

#include "common/dual.h"
#include "common/matrix.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Rows handled at a time: a multiple of each block height in `multiply`, and small enough for
// the first two cache levels.
inline constexpr Index kTileRows = 48;

// Starts as zeros. `columns` is rounded up to whole vectors.
template <class T>
class Tile : public Matrix<T> {
 public:
  Tile() = default;
  Tile(Index rows, Index columns)
      : Matrix<T>{nullptr, rows, padded<T>(columns)}, storage_(rows * this->columns / kLanes<T>) {
    this->data = reinterpret_cast<T*>(storage_.data());
  }
  Tile(Tile&&) = default;
  Tile& operator=(Tile&&) = default;

 private:
  struct Slot {
    Vec<T> vector;
  };
  std::vector<Slot> storage_;
};

// Copies `width` values, and zeros up to the end of the last vector.
template <class T>
PYHYBRID_INLINE inline void pad_row(T* target, const T* source, Index width) {
  for_vectors<T>(width,
                 [&](Index c, Index n) PYHYBRID_INLINE { store(target + c, load(source + c, n)); });
}

template <class T>
PYHYBRID_INLINE inline void copy_row(T* target, const T* source, Index width) {
  for_vectors<T>(
      width, [&](Index c, Index n) PYHYBRID_INLINE { store(target + c, load(source + c, n), n); });
}

// target = a + b
template <class T>
PYHYBRID_INLINE inline void add_rows(T* target, const T* a, const T* b, Index width) {
  for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
    store(target + c, load(a + c, n) + load(b + c, n), n);
  });
}

// Adds all rows of `source` to one row of a tile.
template <class T>
void add_column_sums(T* sums, Input<T> source) {
  for_vectors<T>(source.columns, [&](Index c, Index n) PYHYBRID_INLINE {
    Vec<T> sum[4] = {};  // one would wait on each addition
    Index row = 0;
    for (; row + 4 <= source.rows; row += 4) {
      for (int i = 0; i < 4; ++i) sum[i] += load(source[row + i] + c, n);
    }
    for (; row < source.rows; ++row) sum[0] += load(source[row] + c, n);
    add_to(sums + c, (sum[0] + sum[1]) + (sum[2] + sum[3]));
  });
}

// Copies all of `source` into the top left corner of a tile.
template <class T>
void copy_in(Matrix<T> tile, Input<T> source) {
  for (Index row = 0; row < source.rows; ++row) pad_row(tile[row], source[row], source.columns);
}

// Fills all of `target` from the top left corner of a tile.
template <class T>
void copy_out(Matrix<T> target, Input<T> tile) {
  for (Index row = 0; row < target.rows; ++row) copy_row(target[row], tile[row], target.columns);
}

// In blocks of 4 x 4, of which the last overlap their neighbours.
inline void transpose_in_fours(Matrix<float> target, Input<float> source) {
  typedef float Four __attribute__((vector_size(16), aligned(4)));
  const auto interleave = [](Four* to, const Four* from) PYHYBRID_INLINE {
    for (int i = 0; i < 2; ++i) {
      to[2 * i] = __builtin_shufflevector(from[i], from[i + 2], 0, 4, 1, 5);
      to[2 * i + 1] = __builtin_shufflevector(from[i], from[i + 2], 2, 6, 3, 7);
    }
  };
  for (Index next_row = 0; next_row < source.rows; next_row += 4) {
    const Index row = std::min(next_row, source.rows - 4);
    for (Index next_column = 0; next_column < source.columns; next_column += 4) {
      const Index column = std::min(next_column, source.columns - 4);
      Four x[4], y[4];
      for (int i = 0; i < 4; ++i) x[i] = *reinterpret_cast<const Four*>(source[row + i] + column);
      interleave(y, x);
      interleave(x, y);
      for (int i = 0; i < 4; ++i) *reinterpret_cast<Four*>(target[column + i] + row) = x[i];
    }
  }
}

// Writes the transpose of all of `source` into the top left corner of `target`.
template <class T>
void transpose(Matrix<T> target, Input<T> source) {
  if constexpr (std::is_same_v<T, float>) {
    if (source.rows >= 4 && source.columns >= 4) return transpose_in_fours(target, source);
  }
  for (Index row = 0; row < source.rows; ++row) {
    for (Index column = 0; column < source.columns; ++column) {
      target[column][row] = source[row][column];
    }
  }
}

template <class T>
Tile<T> transposed_copy(Input<T> source) {
  Tile<T> tile(source.columns, source.rows);
  transpose(tile, source);
  return tile;
}

template <class T>
void clear(Matrix<T> target) {
  for (Index row = 0; row < target.rows; ++row) std::fill_n(target[row], target.columns, T{});
}

// Adds the threads' partial sums, in their order, into the first, and returns that.
template <class T>
Matrix<T> sum_of(const std::vector<Tile<T>>& parts) {
  for (size_t part = 1; part < parts.size(); ++part) {
    add_rows(parts[0].data, parts[0].data, parts[part].data, parts[0].rows * parts[0].columns);
  }
  return parts[0];
}

// Writes those gradients of a linear layer that are wanted, from sums that have a row per input
// and then one for the bias.
template <class T>
void write_linear_gradients(Matrix<T> weight, Matrix<T> bias, Input<T> sums) {
  transpose(weight, sums.row_range(0, weight.columns).column_range(0, weight.rows));
  copy_out(bias, sums.row_range(sums.rows - 1, 1));
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

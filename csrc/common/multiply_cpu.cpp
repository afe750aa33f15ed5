#include "common/multiply.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {
namespace {

template <class T, bool kLanewise>
struct Product {
  Matrix<T> out;
  Factor<T> a;
  const T* b;
  Index b_row_step, b_vector_step;
  Input<T> start;
  Lookahead* lookahead;

  // Columns [column, column + kVectors vectors) of rows [row, a.rows), in blocks of kRows rows
  // whose sums stay in registers.
  template <int kRows, int kVectors>
  __attribute__((noinline)) void panel(Index row, Index column) const {
    const Index rows = a.rows, depth = a.columns, row_step = a.row_step,
                column_step = a.column_step;
    const Index right_step = b_row_step, vector_step = kLanewise ? b_vector_step : kLanes<T>,
                out_step = out.stride;
    const Index last_count =
        kLanewise ? kLanes<T> : out.columns - column - (kVectors - 1) * kLanes<T>;
    const T* const first_right = b + column / kLanes<T> * vector_step;
    for (; row + kRows <= rows; row += kRows) {
      if (lookahead) lookahead->fetch(std::min<Index>(depth / 4 + 1, 20));
      Vec<T> sums[kRows][kVectors];
      const auto for_sums = [&](auto body) PYHYBRID_INLINE {
#pragma GCC unroll 24
        for (int i = 0; i < kRows * kVectors; ++i)
          body(sums[i / kVectors][i % kVectors], i / kVectors, i % kVectors);
      };
      if (start) {
        const T* in = start[row] + column;
        for_sums([&](Vec<T>& sum, int, int v) PYHYBRID_INLINE {
          sum = load(in + v * kLanes<T>);
          if (v == kVectors - 1) in += start.stride;
        });
      } else {
        for_sums([](Vec<T>& sum, int, int) PYHYBRID_INLINE { sum = Vec<T>{}; });
      }

      const T *left = a.data + row * row_step, *right = first_right;
#pragma GCC unroll 2
      for (Index k = 0; k < depth; ++k, left += column_step, right += right_step) {
        for_sums([&](Vec<T>& sum, int r, int v) PYHYBRID_INLINE {
          if constexpr (kLanewise) {
            sum = multiply_add(sum, load(left + r * row_step), load(right + v * vector_step));
          } else {
            sum = multiply_add(sum, left[r * row_step], load(right + v * vector_step));
          }
        });
      }

      T* target = out[row] + column;
      const auto store_all = [&](Index count) PYHYBRID_INLINE {
        for_sums([&](Vec<T>& sum, int, int v) PYHYBRID_INLINE {
          store(target + v * kLanes<T>, sum, v == kVectors - 1 ? count : kLanes<T>);
          if (v == kVectors - 1) target += out_step;
        });
      };
      last_count >= kLanes<T> ? store_all(kLanes<T>) : store_all(last_count);
    }
    if constexpr (kRows > 1) {
      if (row < rows) panel<kRows - 1, kVectors>(row, column);
    }
  }

  // The block shapes fill sixteen registers. A dual vector takes two.
  void compute() const {
    for (Index column = 0; column < out.columns;) {
      const Index vectors_left = padded<T>(out.columns - column) / kLanes<T>;
      if constexpr (Plain<T>) {
        if (vectors_left == 2 || vectors_left == 4 ||
            (a.rows % 4 && a.rows <= 6 && vectors_left > 3)) {
          panel<6, 2>(0, column);
          column += 2 * kLanes<T>;
          continue;
        }
        if (vectors_left >= 3) {
          panel<4, 3>(0, column);
          column += 3 * kLanes<T>;
          continue;
        }
      }
      panel<Plain<T> ? 8 : kLanewise ? 3 : 6, 1>(0, column);
      column += kLanes<T>;
    }
  }
};

// Rows that lie far apart share few sets of the cache, and the processor does not fetch them
// ahead. So a wide b is copied into strips of one panel each, and a transposed a is set upright.
template <class T>
void multiply_by_strips(Matrix<T> product, Factor<T> a, Input<T> b, Input<T> start) {
  constexpr Index kStrip = 2 * kLanes<T>, kTogether = 4;
  thread_local Tile<T> strips, upright;
  const Index depth = a.columns, columns = padded<T>(product.columns);
  if (strips.rows < kTogether * depth) strips = Tile<T>(kTogether * depth, kStrip);
  if (a.column_step != 1) {
    if (upright.rows * upright.columns < a.rows * (depth + kStrip))
      upright = Tile<T>(a.rows, depth + kStrip);
    const Matrix<T> copy{upright.data, a.rows, depth, depth + kStrip};
    transpose<T>(copy, {a.data, depth, a.rows, a.column_step});
    a = as_is(copy);
  }
  const Matrix<T> packed = strips;
  for (Index first = 0; first < columns; first += kTogether * kStrip) {
    const Index count = std::min(kTogether * kStrip, columns - first);
    for (Index k = 0; k < depth; ++k) {
      if (k + 8 < depth) prefetch(b.row_range(k + 8, 1).column_range(first, count));
      for (Index c = 0; c < count; c += kLanes<T>)
        store(packed[c / kStrip * depth + k] + c % kStrip, load(b[k] + first + c));
    }
    for (Index c = 0; c < count; c += kStrip) {
      const Index column = first + c, width = std::min(kStrip, product.columns - column);
      Product<T, false>{product.column_range(column, width),
                        a,
                        packed[c / kStrip * depth],
                        kStrip,
                        kLanes<T>,
                        start ? start.column_range(column, width) : start,
                        nullptr}
          .compute();
    }
  }
}

}  // namespace

template <class T>
void multiply(Matrix<T> product, const Factor<T>& a, Input<T> b, Input<T> start,
              Lookahead* lookahead) {
  if constexpr (Plain<T>) {
    if (std::min(a.rows, a.columns) >= 96 && b.stride >= 128)
      return multiply_by_strips(product, a, b, start);
  }
  Product<T, false>{product, a, b.data, b.stride, kLanes<T>, start, lookahead}.compute();
}

template <class T>
void multiply_lanewise(Matrix<T> product, const VectorFactor<T>& a, const VectorFactor<T>& b,
                       Input<T> start) {
  Product<T, true>{product, a, b.data, b.row_step, b.column_step, start, nullptr}.compute();
}

#define PYHYBRID_INSTANTIATE_PRODUCTS(T)                                                     \
  template void multiply(Matrix<T>, const Factor<T>&, Input<T>, Input<T>, Lookahead*);       \
  template void multiply_lanewise(Matrix<T>, const VectorFactor<T>&, const VectorFactor<T>&, \
                                  Input<T>)
PYHYBRID_INSTANTIATE_PRODUCTS(float);
PYHYBRID_INSTANTIATE_PRODUCTS(double);
PYHYBRID_INSTANTIATE_PRODUCTS(Dual<float>);
PYHYBRID_INSTANTIATE_PRODUCTS(Dual<double>);

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

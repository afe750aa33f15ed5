#include "common/multiply.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {
namespace {

// Columns [column, column + kVectors vectors) of rows [row, a.rows), in blocks of kRows rows whose
// sums stay in registers.
template <int kRows, int kVectors, class T>
void multiply_panel(const Matrix<T>& product, const Factor<T>& a, const Input<T>& b, Into into,
                    Index row, Index column) {
  const Index rows = a.rows, depth = a.columns, row_step = a.row_step, column_step = a.column_step;
  const Index right_step = b.stride, out_step = product.stride;
  for (; row + kRows <= rows; row += kRows) {
    T* const out = product[row] + column;
    Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int r = i / kVectors, v = i % kVectors;
      sums[r][v] = into == Into::add ? load(out + r * out_step + v * kLanes<T>) : Vec<T>{};
    }
    const T* left = a.data + row * row_step;
    const T* right = b.data + column;
#pragma GCC unroll 2
    for (Index k = 0; k < depth; ++k, left += column_step, right += right_step) {
      Vec<T> vectors[kVectors];
#pragma GCC unroll 3
      for (int v = 0; v < kVectors; ++v) vectors[v] = load(right + v * kLanes<T>);
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        const int r = i / kVectors, v = i % kVectors;
        sums[r][v] = multiply_add(sums[r][v], left[r * row_step], vectors[v]);
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int r = i / kVectors, v = i % kVectors;
      store(out + r * out_step + v * kLanes<T>, sums[r][v]);
    }
  }
  if constexpr (kRows > 1) {
    if (row < rows) multiply_panel<kRows - 1, kVectors>(product, a, b, into, row, column);
  }
}

}  // namespace

template <class T>
void multiply(Matrix<T> product, const Factor<T>& a, Input<T> b, Into into) {
  // The block shapes fill sixteen registers. A dual vector takes two.
  for (Index column = 0; column < b.columns;) {
    const Index vectors_left = (b.columns - column) / kLanes<T>;
    if constexpr (Plain<T>) {
      if (vectors_left == 2 || vectors_left == 4) {
        multiply_panel<6, 2>(product, a, b, into, 0, column);
        column += 2 * kLanes<T>;
        continue;
      }
      if (vectors_left >= 3) {
        multiply_panel<4, 3>(product, a, b, into, 0, column);
        column += 3 * kLanes<T>;
        continue;
      }
    }
    multiply_panel<Plain<T> ? 8 : 6, 1>(product, a, b, into, 0, column);
    column += kLanes<T>;
  }
}

template <class T>
using Signature = void(Matrix<T>, const Factor<T>&, Input<T>, Into);
template Signature<float> multiply<float>;
template Signature<double> multiply<double>;
template Signature<Dual<float>> multiply<Dual<float>>;
template Signature<Dual<double>> multiply<Dual<double>>;

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

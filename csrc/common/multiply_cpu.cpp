#include "common/multiply.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {
namespace {

// Columns [column, column + kVectors vectors) of rows [row, a.rows), in blocks of kRows rows whose
// sums stay in registers.
template <int kRows, int kVectors, class T>
__attribute__((noinline)) void multiply_panel(const Matrix<T>& product, const Factor<T>& a,
                                              const Input<T>& b, const Input<T>& start,
                                              Lookahead* lookahead, Index row, Index column) {
  const Index rows = a.rows, depth = a.columns, row_step = a.row_step, column_step = a.column_step;
  const Index right_step = b.stride, out_step = product.stride;
  const Index last_count = product.columns - column - (kVectors - 1) * kLanes<T>;
  const T* const first_right = b.data + column;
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
        sum = multiply_add(sum, left[r * row_step], load(right + v * kLanes<T>));
      });
    }

    T* out = product[row] + column;
    const auto store_all = [&](Index count) PYHYBRID_INLINE {
      for_sums([&](Vec<T>& sum, int, int v) PYHYBRID_INLINE {
        store(out + v * kLanes<T>, sum, v == kVectors - 1 ? count : kLanes<T>);
        if (v == kVectors - 1) out += out_step;
      });
    };
    last_count >= kLanes<T> ? store_all(kLanes<T>) : store_all(last_count);
  }
  if constexpr (kRows > 1) {
    if (row < rows)
      multiply_panel<kRows - 1, kVectors>(product, a, b, start, lookahead, row, column);
  }
}

}  // namespace

template <class T>
void multiply(Matrix<T> product, const Factor<T>& a, Input<T> b, Input<T> start,
              Lookahead* lookahead) {
  // The block shapes fill sixteen registers. A dual vector takes two.
  for (Index column = 0; column < product.columns;) {
    const Index vectors_left = padded<T>(product.columns - column) / kLanes<T>;
    if constexpr (Plain<T>) {
      if (vectors_left == 2 || vectors_left == 4) {
        multiply_panel<6, 2>(product, a, b, start, lookahead, 0, column);
        column += 2 * kLanes<T>;
        continue;
      }
      if (vectors_left >= 3) {
        multiply_panel<4, 3>(product, a, b, start, lookahead, 0, column);
        column += 3 * kLanes<T>;
        continue;
      }
    }
    multiply_panel<Plain<T> ? 8 : 6, 1>(product, a, b, start, lookahead, 0, column);
    column += kLanes<T>;
  }
}

template <class T>
using Signature = void(Matrix<T>, const Factor<T>&, Input<T>, Input<T>, Lookahead*);
template Signature<float> multiply<float>;
template Signature<double> multiply<double>;
template Signature<Dual<float>> multiply<Dual<float>>;
template Signature<Dual<double>> multiply<Dual<double>>;

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

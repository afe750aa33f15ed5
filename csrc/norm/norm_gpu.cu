#include "gpu/loops.h"
#include "norm/norm.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Standardiser {
  T mean, scale;

  // By the lanes of a warp together.
  PYHYBRID_DEVICE static Standardiser of(const T* x, Index width) {
    const Real<T> share = Real<T>(1) / width;
    const T mean = row_sum<T>(width, [&](int c) { return x[c]; }) * share;
    const T squares = row_sum<T>(width, [&](int c) { return (x[c] - mean) * (x[c] - mean); });
    return {mean, Real<T>(1) / vsqrt(squares * share + Real<T>(kEpsilon))};
  }

  PYHYBRID_DEVICE T operator()(T x) const { return (x - mean) * scale; }
};

}  // namespace PYHYBRID_ISA

template <class T>
void Norm<Isa::gpu, T>::forward(Queue& queue, const NormArguments<T>& a) {
  for_rows(queue, a.x.value.rows, [=] PYHYBRID_DEVICE(Index row) {
    const T* x = a.x.value[row];
    const auto standard = Standardiser<T>::of(x, a.x.value.columns);
    for_columns(a.x.value.columns, [&](int c) {
      a.out.value[row][c] = standard(x[c]) * a.weight.value[0][c] + a.bias.value[0][c];
    });
  });
}

template <class T>
void Norm<Isa::gpu, T>::backward(Queue& queue, const NormArguments<T>& a) {
  const Index rows = a.x.value.rows, width = a.x.value.columns;
  const Matrix<Standardiser<T>> kept = queue.scratch<Standardiser<T>>(rows, 1);
  for_rows(queue, rows, [=] PYHYBRID_DEVICE(Index row) {
    const T* x = a.x.value[row];
    const auto standard = Standardiser<T>::of(x, width);
    if (lane_index() == 0) kept[row][0] = standard;
    if (!a.x.grad) return;
    const auto weighted = [&](int c) { return a.out.grad[row][c] * a.weight.value[0][c]; };
    const Real<T> share = Real<T>(1) / width;
    const T offset = row_sum<T>(width, weighted) * share;
    const T slope = row_sum<T>(width, [&](int c) { return weighted(c) * standard(x[c]); }) * share;
    for_columns(width, [&](int c) {
      a.x.grad[row][c] = (weighted(c) - offset - standard(x[c]) * slope) * standard.scale;
    });
  });
  if (!a.weight.grad && !a.bias.grad) return;
  sum_columns<T>(
      queue, rows, 2 * width,
      [=] PYHYBRID_DEVICE(Index row, Index c) {
        if (c >= width) return a.out.grad[row][c - width];
        return a.out.grad[row][c] * kept[row][0](a.x.value[row][c]);
      },
      [=] PYHYBRID_DEVICE(Index c, T sum) {
        if (c < width && a.weight.grad) a.weight.grad[0][c] = sum;
        if (c >= width && a.bias.grad) a.bias.grad[0][c - width] = sum;
      });
}

PYHYBRID_INSTANTIATE(Norm);

}  // namespace pyhybrid

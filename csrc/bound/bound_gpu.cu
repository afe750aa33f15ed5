#include "bound/bound.h"
#include "bound/formulas.h"
#include "gpu/loops.h"

namespace pyhybrid {

template <class T>
void Bound<Isa::gpu, T>::forward(Queue& queue, const BoundArguments<T>& a) {
  const Index width = a.x.value.columns;
  for_rows(queue, a.x.value.rows, [=] PYHYBRID_DEVICE(Index row) {
    const auto sum = [&](int c) { return a.x.value[row][c] + a.change.value[row][c]; };
    const T squares = row_sum<T>(width, [&](int c) { return sum(c) * sum(c); });
    const T scale = RowBound<T, T>::of(squares, T{}, width).scale;
    for_columns(width, [&](int c) { a.out.value[row][c] = scale * sum(c); });
  });
}

template <class T>
void Bound<Isa::gpu, T>::backward(Queue& queue, const BoundArguments<T>& a) {
  const Index width = a.x.value.columns;
  for_rows(queue, a.x.value.rows, [=] PYHYBRID_DEVICE(Index row) {
    const auto sum = [&](int c) { return a.x.value[row][c] + a.change.value[row][c]; };
    const T squares = row_sum<T>(width, [&](int c) { return sum(c) * sum(c); });
    const T products = row_sum<T>(width, [&](int c) { return sum(c) * a.out.grad[row][c]; });
    const auto bound = RowBound<T, T>::of(squares, products, width);
    for_columns(width, [&](int c) {
      const T grad = bound.scale * a.out.grad[row][c] - bound.slope * sum(c);
      if (a.x.grad) a.x.grad[row][c] = grad;
      if (a.change.grad) a.change.grad[row][c] = grad;
    });
  });
}

PYHYBRID_INSTANTIATE(Bound);

}  // namespace pyhybrid

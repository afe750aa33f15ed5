#include "common/activation.h"
#include "common/multiply.h"
#include "common/parallel.h"
#include "linear/linear.h"

namespace pyhybrid {
namespace {

// Applies f to some rows of x, into `activated`, and keeps its slopes in `slopes` if that is set.
template <class T>
Input<T> activate(Input<T> x, Matrix<T> activated, Matrix<T> slopes = {}) {
  for (Index row = 0; row < x.rows; ++row) {
    for_vectors<T>(x.columns, [&](Index c, Index n) PYHYBRID_INLINE {
      const Vec<T> value = load(x[row] + c, n), gate = sigmoid<T>(value);
      store(activated[row] + c, value * gate);
      if (slopes) store(slopes[row] + c, silu_slope<T>(value, gate));
    });
  }
  return {activated.data, x.rows, x.columns, activated.stride};
}

template <class T>
Partition rows_of(const LinearArguments<T>& a) {
  return Partition::even(a.x.value.rows, a.weight.value.rows * a.weight.value.columns);
}

}  // namespace

template <Isa isa, class T>
void Linear<isa, T>::forward(const LinearArguments<T>& a) {
  const Index inputs = a.weight.value.columns, outputs = a.weight.value.rows;
  const Tile<T> weight(inputs, outputs), bias(1, outputs);
  transpose(weight, a.weight.value);
  copy_in(bias, a.bias.value);

  rows_of(a).run([&](Index, Index begin, Index end) {
    const Tile<T> activated(kTileRows, inputs), product(kTileRows, outputs);
    for (Index first = begin; first < end; first += kTileRows) {
      const Input<T> x = a.x.value.row_range(first, std::min(kTileRows, end - first));
      multiply(product, as_is(a.activate ? activate<T>(x, activated) : x), weight);
      for (Index row = 0; row < x.rows; ++row) {
        add_rows(a.out.value[first + row], product[row], bias.data, outputs);
      }
    }
  });
}

template <Isa isa, class T>
void Linear<isa, T>::backward(const LinearArguments<T>& a) {
  const Index inputs = a.weight.value.columns, outputs = a.weight.value.rows;
  const Tile<T> weight(outputs, inputs);
  copy_in(weight, a.weight.value);
  const Partition parts = rows_of(a);
  std::vector<Tile<T>> partial_sums(parts.size());  // the weight's, transposed, then the bias's

  parts.run([&](Index part, Index begin, Index end) {
    const Tile<T>& sums = partial_sums[part] = Tile<T>(inputs + 1, outputs);
    const Tile<T> activated(kTileRows, inputs), slopes(kTileRows, inputs);
    const Tile<T> grad_tile(kTileRows, outputs), product(kTileRows, inputs);
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      const Input<T> grad = a.out.grad.row_range(first, rows);
      Input<T> x = a.x.value.row_range(first, rows);
      if (a.activate) x = activate<T>(x, activated, slopes);
      if (a.weight.grad) {
        copy_in(grad_tile, grad);
        multiply(sums, transposed(x), grad_tile, Into::add);
      }
      if (a.bias.grad) add_column_sums(sums[inputs], grad);
      if (!a.x.grad) continue;
      multiply(product, as_is(grad), weight);
      for (Index i = 0; a.activate && i < rows * product.columns; i += kLanes<T>) {
        store(product.data + i, load(product.data + i) * load(slopes.data + i));
      }
      copy_out(a.x.grad.row_range(first, rows), product);
    }
  });

  write_linear_gradients(a.weight.grad, a.bias.grad, sum_of(partial_sums));
}

PYHYBRID_INSTANTIATE(Linear);

}  // namespace pyhybrid

#include "common/activate.h"
#include "common/multiply.h"
#include "common/parallel.h"
#include "linear/linear.h"

namespace pyhybrid {
namespace {

// Applies f to some rows of x, into `activated`, and keeps its slopes in `slopes` if that is set.
template <class T>
Input<T> activate_rows(Input<T> x, Matrix<T> activated, Matrix<T> slopes = {}) {
  for (Index row = 0; row < x.rows; ++row) {
    activate_silu(x[row], x.columns, activated[row], slopes[row]);
  }
  return {activated.data, x.rows, x.columns, activated.stride};
}

template <class T>
Partition rows_of(const LinearArguments<T>& a) {
  return Partition::even(a.x.value.rows, a.weight.value.rows * a.weight.value.columns);
}

// A weight that outgrows the cache is read once per tile, so it gets taller ones.
template <class T>
Index tile_rows(const LinearArguments<T>& a) {
  const bool large = a.weight.value.rows * a.weight.value.columns >= 128 * 128;
  return std::min(large ? 3 * kTileRows : kTileRows, a.x.value.rows);
}

}  // namespace

template <Isa isa, class T>
void Linear<isa, T>::forward(const LinearArguments<T>& a) {
  const Index inputs = a.weight.value.columns, outputs = a.weight.value.rows;
  const Index height = tile_rows(a);
  const Tile<T> weight = transposed_copy<T>(a.weight.value), bias(1, outputs);
  copy_in(bias, a.bias.value);

  rows_of(a).run([&](Index, Index begin, Index end) {
    const Tile<T> activated(a.activate ? height : 0, inputs);
    for (Index first = begin; first < end; first += height) {
      const Input<T> x = a.x.value.row_range(first, std::min(height, end - first));
      multiply(a.out.value.row_range(first, x.rows),
               as_is(a.activate ? activate_rows<T>(x, activated) : x), weight,
               {bias.data, x.rows, outputs, 0});
    }
  });
}

template <Isa isa, class T>
void Linear<isa, T>::backward(const LinearArguments<T>& a) {
  const Index inputs = a.weight.value.columns, outputs = a.weight.value.rows;
  const Index height = tile_rows(a);
  // Products read rows in whole vectors.
  const Tile<T> padded_weight(inputs % kLanes<T> && a.x.grad ? outputs : 0, inputs);
  if (padded_weight.rows) copy_in(padded_weight, a.weight.value);
  const Input<T> weight = padded_weight.rows ? padded_weight : a.weight.value;
  const Partition parts = rows_of(a);
  std::vector<Tile<T>> weight_sums(parts.size()), bias_sums(parts.size());

  parts.run([&](Index part, Index begin, Index end) {
    const Tile<T>& sums = weight_sums[part] = Tile<T>(a.weight.grad ? outputs : 0, inputs);
    bias_sums[part] = Tile<T>(1, outputs);
    const Tile<T> x_tile(height, inputs);
    const Tile<T> slopes(a.activate ? height : 0, inputs), product(slopes.rows, inputs);
    Lookahead lookahead;
    for (Index first = begin; first < end; first += height) {
      const Index rows = std::min(height, end - first);
      lookahead.clear();
      for (const Input<T>& matrix : {a.x.value, a.out.grad})
        lookahead.add(matrix, first + rows, height);
      const Input<T> grad = a.out.grad.row_range(first, rows);
      Input<T> x = a.x.value.row_range(first, rows);
      if (a.activate) x = activate_rows<T>(x, x_tile, slopes);
      if (a.x.grad) {
        const Matrix<T> x_grad = a.x.grad.row_range(first, rows);
        multiply(a.activate ? product : x_grad, as_is(grad), weight, {}, &lookahead);
        for (Index row = 0; a.activate && row < rows; ++row) {
          const T *factor = product[row], *slope = slopes[row];
          T* const out = x_grad[row];
          for_vectors<T>(inputs, [&](Index c, Index n) PYHYBRID_INLINE {
            store(out + c, load(factor + c) * load(slope + c), n);
          });
        }
      }
      if (a.weight.grad) {
        // Reading a little past each row only fills the padding of the sums, but the last rows
        // have nothing after them.
        const bool last = !a.activate && (a.x.value.rows - first - rows) * x.stride < kLanes<T>;
        if (last) copy_in(x_tile, x);
        multiply(sums, transposed(grad), last ? x_tile : x, sums, &lookahead);
      }
      if (a.bias.grad) add_column_sums(bias_sums[part].data, grad);
    }
  });

  copy_out(a.weight.grad, sum_of(weight_sums));
  copy_out(a.bias.grad, sum_of(bias_sums));
}

PYHYBRID_INSTANTIATE(Linear);

}  // namespace pyhybrid

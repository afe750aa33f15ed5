#include "common/lookahead.h"
#include "common/parallel.h"
#include "common/tile.h"
#include "norm/norm.h"

namespace pyhybrid {
namespace {

constexpr Index kWorkPerValue = 16;

// Some rows of x less their means. Each stage covers all rows before the next begins, so that
// the long latencies of sums across lanes and of square roots overlap.
template <class T>
struct CentredRows {
  Tile<T> centred, inverse_deviation;

  explicit CentredRows(Index width) : centred(kTileRows, width), inverse_deviation(1, kTileRows) {}

  void read(Input<T> all, Index first, Index rows) {
    const Input<T> x = all.row_range(first, rows);
    const Real<T> share = Real<T>(1) / x.columns;
    T* const statistic = inverse_deviation.data;
    for (Index row = 0; row < x.rows; ++row) {
      Vec<T> sum{};
      for_vectors<T>(x.columns,
                     [&](Index c, Index n) PYHYBRID_INLINE { sum += load(x[row] + c, n); });
      statistic[row] = lane_sum(sum) * share;
    }
    for (Index row = 0; row < x.rows; ++row) {
      const Vec<T> mean = splat(statistic[row]);
      if (first + kTileRows + row < all.rows) prefetch(all.row_range(first + kTileRows + row, 1));
      Vec<T> squares{};
      for_vectors<T>(x.columns, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> value = where(first_lanes<Real<T>>(n), load(x[row] + c, n) - mean, Vec<T>{});
        store(centred[row] + c, value);
        squares += value * value;
      });
      statistic[row] = lane_sum(squares) * share;
    }
    for (Index row = 0; row < x.rows; row += kLanes<T>) {
      store(statistic + row, Real<T>(1) / vsqrt(load(statistic + row) + Real<T>(kEpsilon)));
    }
  }
};

}  // namespace

template <Isa isa, class T>
void Norm<isa, T>::forward(const NormArguments<T>& a) {
  const Index width = a.x.value.columns;
  Partition::even(a.x.value.rows, width * kWorkPerValue).run([&](Index, Index begin, Index end) {
    CentredRows<T> x(width);
    const T *weight = a.weight.value.data, *bias = a.bias.value.data;
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      x.read(a.x.value, first, rows);
      for (Index row = 0; row < rows; ++row) {
        const T scale = x.inverse_deviation[0][row], *centred = x.centred[row];
        T* const out = a.out.value[first + row];
        for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
          store(out + c, load(centred + c) * scale * load(weight + c, n) + load(bias + c, n), n);
        });
      }
    }
  });
}

template <Isa isa, class T>
void Norm<isa, T>::backward(const NormArguments<T>& a) {
  const Index width = a.x.value.columns;
  const Real<T> share = Real<T>(1) / width;
  const Partition parts = Partition::even(a.x.value.rows, width * kWorkPerValue);
  std::vector<Tile<T>> partial_sums(parts.size());  // a row for the weight, and one for the bias

  parts.run([&](Index part, Index begin, Index end) {
    const Tile<T>& sums = partial_sums[part] = Tile<T>(2, width);
    const T* weight = a.weight.value.data;
    CentredRows<T> x(width);
    T mean_grad[kTileRows], mean_product[kTileRows];
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      const Input<T> grad = a.out.grad.row_range(first, rows);
      x.read(a.x.value, first, rows);
      add_column_sums(sums[1], grad);
      for (Index row = 0; row < rows; ++row) {
        const T scale = x.inverse_deviation[0][row], *centred = x.centred[row];
        Vec<T> grad_sum{}, product_sum{};
        for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
          const Vec<T> g = load(grad[row] + c, n), w = load(weight + c, n);
          const Vec<T> product = g * load(centred + c) * scale;
          add_to(sums.data + c, product);
          grad_sum += g * w;
          product_sum += product * w;
        });
        mean_grad[row] = lane_sum(grad_sum) * share;
        mean_product[row] = lane_sum(product_sum) * share;
      }
      for (Index row = 0; a.x.grad && row < rows; ++row) {
        const T scale = x.inverse_deviation[0][row], *centred = x.centred[row];
        const Vec<T> offset = splat(mean_grad[row]), slope = splat(mean_product[row] * scale);
        T* const out = a.x.grad[first + row];
        for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
          const Vec<T> weighted = load(grad[row] + c, n) * load(weight + c, n);
          store(out + c, (weighted - offset - load(centred + c) * slope) * scale, n);
        });
      }
    }
  });

  const Matrix<T> sums = sum_of(partial_sums);
  copy_out(a.weight.grad, sums);
  copy_out(a.bias.grad, sums.row_range(1, 1));
}

PYHYBRID_INSTANTIATE(Norm);

}  // namespace pyhybrid

// The softmax of scores that have a row per key, and a column per query or per query and head.
// Lanes are then independent, and no sum runs across them.
#pragma once

#include "common/tile.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Holds up to kColumns columns at a time, so memory is linear in the nodes.
template <class T, Index kColumns>
class Softmax {
 public:
  Softmax(Index most_keys, Index head_width, bool backward)
      : scale_(1 / std::sqrt(Real<T>(head_width))),
        powers_(most_keys, kColumns),
        grads_(backward ? most_keys : 0, kColumns),
        inverse_sums_(1, kColumns) {}

  // Where q kᵀ goes, and after `exponentiate` or `backward` the weights are.
  Matrix<T> scores(Index keys, Index columns) {
    keys_ = keys, columns_ = padded<T>(columns);
    return powers_.row_range(0, keys_).column_range(0, columns_);
  }

  // Where the weights' gradient goes, and after `backward` that of q kᵀ is.
  Matrix<T> grads() const { return grads_.row_range(0, keys_).column_range(0, columns_); }

  // Leaves the weights unnormalised: it is cheaper to `normalise` what they give.
  void exponentiate() const {
    T* const powers = powers_.data;
    const Real<T> to_exponent = scale_ * Real<T>(M_LOG2E);
    for_columns([&](Index c, auto for_rows) PYHYBRID_INLINE {
      Vec<T> tops[kTogether], sums[kTogether] = {};
      std::fill_n(tops, kTogether, constant<T>(-INFINITY));
      for_rows([&](int v, Index i) PYHYBRID_INLINE { tops[v] = vmax(tops[v], load(powers + i)); });
      for_rows([&](int v, Index i) PYHYBRID_INLINE {
        const Vec<T> power = vexp2((load(powers + i) - tops[v]) * to_exponent);
        store(powers + i, power);
        sums[v] += power;
      });
      for (int v = 0; v < kTogether; ++v)
        store(inverse_sums_.data + c + v * kLanes<T>, Real<T>(1) / sums[v]);
    });
  }

  void normalise(const Matrix<T> out) const {
    for (Index c = 0; c < out.columns; c += kLanes<T>) {
      const Vec<T> factor = load(inverse_sums_.data + c);
      for (Index row = 0; row < out.rows; ++row) store(out[row] + c, load(out[row] + c) * factor);
    }
  }

  void backward() const {
    exponentiate();
    T *const powers = powers_.data, *const grads = grads_.data;
    const Real<T> scale = scale_;
    for_columns([&](Index c, auto for_rows) PYHYBRID_INLINE {
      Vec<T> means[kTogether] = {}, factors[kTogether];
      for_rows([&](int v, Index i)
                   PYHYBRID_INLINE { means[v] += load(powers + i) * load(grads + i); });
      for (int v = 0; v < kTogether; ++v) {
        factors[v] = load(inverse_sums_.data + c + v * kLanes<T>);
        means[v] = means[v] * factors[v];
      }
      for_rows([&](int v, Index i) PYHYBRID_INLINE {
        const Vec<T> weight = load(powers + i) * factors[v];
        store(powers + i, weight);
        store(grads + i, weight * (load(grads + i) - means[v]) * scale);
      });
    });
  }

 private:
  // Sums and maxima down a column wait on each other, so several vectors go down together.
  static constexpr int kTogether = 3;
  static_assert(kColumns % (kTogether * kLanes<T>) == 0);

  // Calls body(first column, for_rows) for each group of vectors. for_rows(each) calls
  // each(vector within the group, offset in a tile) for all rows.
  template <class Body>
  PYHYBRID_INLINE void for_columns(Body body) const {
    const Index end = keys_ * kColumns, columns = columns_;
    for (Index c = 0; c < columns; c += kTogether * kLanes<T>) {
      const auto run = [&]<int kVectors>() PYHYBRID_INLINE {
        body(c, [&](auto each) PYHYBRID_INLINE {
          for (Index i = c; i < end; i += kColumns) {
#pragma GCC unroll 3
            for (int v = 0; v < kVectors; ++v) each(v, i + v * kLanes<T>);
          }
        });
      };
      const Index vectors = (columns - c) / kLanes<T>;
      vectors == 1   ? run.template operator()<1>()
      : vectors == 2 ? run.template operator()<2>()
                     : run.template operator()<kTogether>();
    }
  }

  Real<T> scale_;
  Tile<T> powers_, grads_, inverse_sums_;
  Index keys_ = 0, columns_ = 0;
};

// Some heads of one graph.
struct Heads {
  Index first_node, nodes, first_column, columns;

  template <class T>
  Matrix<T> of(Matrix<T> matrix) const {
    return matrix.row_range(first_node, nodes).column_range(first_column, columns);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

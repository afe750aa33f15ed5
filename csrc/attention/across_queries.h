// One head at a time, with lanes over its queries. This suits any number and width of heads.
#pragma once

#include "attention/attention.h"
#include "attention/softmax.h"
#include "common/multiply.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
class AcrossQueries {
 public:
  AcrossQueries(const AttentionArguments<T>& a, Index most_nodes, Index)
      : a_(a),
        softmax_(most_nodes, a.width, bool(a.out.grad)),
        k_(most_nodes, a.width),
        v_(most_nodes, a.width),
        k_grad_(most_nodes, a.width),
        v_grad_(most_nodes, a.width),
        by_column_(a.width, kQueries),
        by_row_(kQueries, a.width) {}

  void forward(Heads head) { forward(head, 0, head.nodes); }

  void backward(Heads head) {
    backward(head, 0, head.nodes);
    write_sums(head);
  }

  // For the queries [begin, end).
  void forward(Heads head, Index begin, Index end) {
    const auto [k, v] = keys_and_values(head);
    for (Index first = begin; first < end; first += kQueries) {
      const Index count = std::min(kQueries, end - first);
      const Matrix<T> weights = softmax_.scores(k.rows, count),
                      out = by_column_.column_range(0, weights.columns);
      transpose(by_column_, head.of(a_.q.value).row_range(first, count));
      multiply(weights, as_is(k), by_column_);
      softmax_.exponentiate();
      sum_over_keys(out, v, weights);
      softmax_.normalise(out);
      transpose(head.of(a_.out.value).row_range(first, count), out.column_range(0, count));
    }
  }

  // It keeps what those queries add to the gradients of the keys and values.
  void backward(Heads head, Index begin, Index end) {
    const auto [k, v] = keys_and_values(head);
    for (Index first = begin; first < end; first += kQueries) {
      const Index count = std::min(kQueries, end - first);
      const Input<T> q = head.of(a_.q.value).row_range(first, count);
      const Input<T> grad = head.of(a_.out.grad).row_range(first, count);
      const Matrix<T> weights = softmax_.scores(k.rows, count), of_scores = softmax_.grads();
      transpose(by_column_, q);
      multiply(weights, as_is(k), by_column_);
      transpose(by_column_, grad);
      multiply(of_scores, as_is(v), by_column_);
      softmax_.backward();

      copy_in(by_row_, grad);
      multiply(v_grad_, as_is(weights.column_range(0, count)), by_row_,
               first > begin ? v_grad_ : Input<T>{});
      copy_in(by_row_, q);
      multiply(k_grad_, as_is(of_scores.column_range(0, count)), by_row_,
               first > begin ? k_grad_ : Input<T>{});
      if (!a_.q.grad) continue;
      sum_over_keys(by_column_.column_range(0, of_scores.columns), k, of_scores);
      transpose(head.of(a_.q.grad).row_range(first, count), by_column_.column_range(0, count));
    }
  }

  void add_sums(const AcrossQueries& other) const {
    const Index size = k_grad_.rows * k_grad_.columns;
    add_rows(k_grad_.data, k_grad_.data, other.k_grad_.data, size);
    add_rows(v_grad_.data, v_grad_.data, other.v_grad_.data, size);
  }

  void write_sums(Heads head) const {
    if (a_.k.grad) copy_out(head.of(a_.k.grad), k_grad_);
    if (a_.v.grad) copy_out(head.of(a_.v.grad), v_grad_);
  }

 private:
  static constexpr Index kQueries = 6 * kLanes<T>;

  // out = ofᵀ weights, from as many keys at a time as the first cache holds.
  static void sum_over_keys(Matrix<T> out, Input<T> of, Input<T> weights) {
    constexpr Index kKeys = 64;
    for (Index first = 0; first < of.rows; first += kKeys) {
      const Index count = std::min(kKeys, of.rows - first);
      multiply(out, transposed(of.row_range(first, count)), weights.row_range(first, count),
               first ? out : Input<T>{});
    }
  }

  // Copied together if they are read more than once: rows far apart share few cache sets.
  std::pair<Input<T>, Input<T>> keys_and_values(Heads head) {
    const Input<T> k = head.of(a_.k.value), v = head.of(a_.v.value);
    if (head.nodes <= kQueries) return {k, v};
    copy_in(k_, k);
    copy_in(v_, v);
    const Heads packed{0, head.nodes, 0, head.columns};
    return {packed.of<T>(k_), packed.of<T>(v_)};
  }

  const AttentionArguments<T>& a_;
  Softmax<T, kQueries> softmax_;
  Tile<T> k_, v_, k_grad_, v_grad_;
  Tile<T> by_column_, by_row_;  // for a tensor with a column, or a row, per query
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// Lanes run over queries, so a softmax needs no sum across lanes and any head width fills them.
// A few vectors of queries meet all keys of their graph at a time: memory is linear in the nodes.

#include "attention/attention.h"
#include "common/multiply.h"
#include "common/parallel.h"

namespace pyhybrid {
namespace {

template <class T>
constexpr Index kQueries = 6 * kLanes<T>;

// One head of one graph.
struct Head {
  Index first_node, nodes, first_column, width;

  template <class T>
  Matrix<T> of(Matrix<T> matrix) const {
    return matrix.row_range(first_node, nodes).column_range(first_column, width);
  }
};

// One thread's work space, and its two passes. Scores have a row per key and a column per query.
template <class T>
class Worker {
 public:
  Worker(const AttentionArguments<T>& a, Index most_nodes)
      : a_(a),
        scale_(1 / std::sqrt(Real<T>(a.width))),
        k_(most_nodes, a.width),
        v_(most_nodes, a.width),
        powers_(most_nodes, kQueries<T>),
        inverse_sums_(1, kQueries<T>),
        by_column_(a.width, kQueries<T>),
        by_row_(kQueries<T>, a.width) {
    if (!a.out.grad) return;
    score_grads_ = Tile<T>(most_nodes, kQueries<T>);
    k_grad_ = Tile<T>(most_nodes, a.width);
    v_grad_ = Tile<T>(most_nodes, a.width);
  }

  void forward(Head head) {
    const auto [k, v] = keys_and_values(head);
    for (Index first = 0; first < head.nodes; first += kQueries<T>) {
      const Index count = std::min(kQueries<T>, head.nodes - first);
      const Matrix<T> powers = exponentiate(head.of(a_.q.value).row_range(first, count), k);
      const Matrix<T> out = by_column_.column_range(0, powers.columns);
      multiply(out, transposed(v), powers);
      for (Index c = 0; c < count; c += kLanes<T>) {
        const Vec<T> factor = load(inverse_sums_.data + c);
        for (Index row = 0; row < out.rows; ++row) store(out[row] + c, load(out[row] + c) * factor);
      }
      transpose(head.of(a_.out.value).row_range(first, count), out.column_range(0, count));
    }
  }

  void backward(Head head) {
    const auto [k, v] = keys_and_values(head);
    for (Index first = 0; first < head.nodes; first += kQueries<T>) {
      const Index count = std::min(kQueries<T>, head.nodes - first);
      const Input<T> q = head.of(a_.q.value).row_range(first, count);
      const Input<T> grad = head.of(a_.out.grad).row_range(first, count);
      const Matrix<T> weights = exponentiate(q, k);
      const Matrix<T> scores = score_grads_.row_range(0, k.rows).column_range(0, weights.columns);
      transpose(by_column_, grad);
      multiply(scores, as_is(v), by_column_);
      through_softmax(weights);

      copy_in(by_row_, grad);
      multiply(v_grad_, as_is(weights.column_range(0, count)), by_row_,
               first ? v_grad_ : Input<T>{});
      copy_in(by_row_, q);
      multiply(k_grad_, as_is(scores.column_range(0, count)), by_row_,
               first ? k_grad_ : Input<T>{});
      if (!a_.q.grad) continue;
      multiply(by_column_.column_range(0, scores.columns), transposed(k), scores);
      transpose(head.of(a_.q.grad).row_range(first, count), by_column_.column_range(0, count));
    }
    if (a_.k.grad) copy_out(head.of(a_.k.grad), k_grad_);
    if (a_.v.grad) copy_out(head.of(a_.v.grad), v_grad_);
  }

 private:
  // Copied together if they are read more than once: rows far apart share few cache sets.
  std::pair<Input<T>, Input<T>> keys_and_values(Head head) {
    const Input<T> k = head.of(a_.k.value), v = head.of(a_.v.value);
    if (head.nodes <= kQueries<T>) return {k, v};
    copy_in(k_, k);
    copy_in(v_, v);
    const Head packed{0, head.nodes, 0, head.width};
    return {packed.of<T>(k_), packed.of<T>(v_)};
  }

  // Returns the attention weights, but for each column's factor in `inverse_sums_`.
  Matrix<T> exponentiate(Input<T> q, Input<T> k) {
    const Matrix<T> powers = powers_.row_range(0, k.rows).column_range(0, padded<T>(q.rows));
    transpose(by_column_, q);
    multiply(powers, as_is(k), by_column_);
    const Real<T> to_exponent = scale_ * Real<T>(M_LOG2E);
    for_columns(powers, [&](Index c, auto for_rows) PYHYBRID_INLINE {
      Vec<T> tops[kTogether], sums[kTogether] = {};
      std::fill_n(tops, kTogether, constant<T>(-INFINITY));
      for_rows([&](int v, Index i)
                   PYHYBRID_INLINE { tops[v] = vmax(tops[v], load(powers.data + i)); });
      for_rows([&](int v, Index i) PYHYBRID_INLINE {
        const Vec<T> power = vexp2((load(powers.data + i) - tops[v]) * to_exponent);
        store(powers.data + i, power);
        sums[v] += power;
      });
      for (int v = 0; v < kTogether; ++v) {
        store(inverse_sums_.data + c + v * kLanes<T>, Real<T>(1) / sums[v]);
      }
    });
    return powers;
  }

  // Normalises `powers`, and takes `score_grads_` from the weights' gradient to that of q kᵀ.
  void through_softmax(const Matrix<T> powers) {
    T* const grads = score_grads_.data;
    const Real<T> scale = scale_;
    for_columns(powers, [&](Index c, auto for_rows) PYHYBRID_INLINE {
      Vec<T> means[kTogether] = {}, factors[kTogether];
      for_rows([&](int v, Index i)
                   PYHYBRID_INLINE { means[v] += load(powers.data + i) * load(grads + i); });
      for (int v = 0; v < kTogether; ++v) {
        factors[v] = load(inverse_sums_.data + c + v * kLanes<T>);
        means[v] = means[v] * factors[v];
      }
      for_rows([&](int v, Index i) PYHYBRID_INLINE {
        const Vec<T> weight = load(powers.data + i) * factors[v];
        store(powers.data + i, weight);
        store(grads + i, weight * (load(grads + i) - means[v]) * scale);
      });
    });
  }

  // Sums and maxima down a column wait on each other, so several columns go down together.
  static constexpr int kTogether = 3;

  // Calls body(first column, for_rows) for each group of vectors of columns. for_rows(each) calls
  // each(vector within the group, offset in the tile) for all rows.
  template <class Body>
  PYHYBRID_INLINE static void for_columns(const Matrix<T> scores, Body body) {
    for (Index c = 0; c < scores.columns; c += kTogether * kLanes<T>) {
      const auto run = [&]<int kVectors>() PYHYBRID_INLINE {
        body(c, [&](auto each) PYHYBRID_INLINE {
          for (Index i = c; i < scores.rows * kQueries<T>; i += kQueries<T>) {
#pragma GCC unroll 3
            for (int v = 0; v < kVectors; ++v) each(v, i + v * kLanes<T>);
          }
        });
      };
      const Index vectors = (scores.columns - c) / kLanes<T>;
      vectors == 1   ? run.template operator()<1>()
      : vectors == 2 ? run.template operator()<2>()
                     : run.template operator()<kTogether>();
    }
  }

  const AttentionArguments<T>& a_;
  Real<T> scale_;
  Tile<T> k_, v_, powers_, inverse_sums_;
  Tile<T> by_column_, by_row_;  // for a tensor with a column, or a row, per query
  Tile<T> score_grads_, k_grad_, v_grad_;
};

// Asks for a head's share of the next graph's rows, in all tensors of the pass.
template <class T>
void prefetch_next(const AttentionArguments<T>& a, Index graph, Index head) {
  if (graph + 1 == a.graphs) return;
  const Index nodes = std::min(a.ptr[graph + 2] - a.ptr[graph + 1], kQueries<T>);
  const Index first = nodes * head / a.heads, count = nodes * (head + 1) / a.heads - first;
  for (const Input<T> matrix :
       std::initializer_list<Input<T>>{a.q.value, a.k.value, a.v.value, a.out.value, a.out.grad,
                                       a.q.grad, a.k.grad, a.v.grad}) {
    if (matrix) prefetch(matrix.row_range(a.ptr[graph + 1] + first, count));
  }
}

template <class T>
void for_heads(const AttentionArguments<T>& a, void (Worker<T>::*pass)(Head)) {
  const auto size = [&](Index graph) { return a.ptr[graph + 1] - a.ptr[graph]; };
  std::vector<Index> work_before(a.graphs * a.heads + 1);
  Index largest = 0;
  for (Index item = 0; item < a.graphs * a.heads; ++item) {
    const Index nodes = size(item / a.heads);
    work_before[item + 1] = work_before[item] + nodes * padded<T>(nodes) * (2 * a.width + 16);
    largest = std::max(largest, nodes);
  }
  const Partition parts(a.graphs * a.heads, [&](Index item) { return work_before[item]; });
  parts.run([&](Index, Index begin, Index end) {
    Worker<T> worker(a, largest);
    for (Index item = begin; item < end; ++item) {
      const Index graph = item / a.heads, head = item % a.heads;
      prefetch_next(a, graph, head);
      (worker.*pass)({a.ptr[graph], size(graph), head * a.width, a.width});
    }
  });
}

}  // namespace

template <Isa isa, class T>
void Attention<isa, T>::forward(const AttentionArguments<T>& a) {
  for_heads(a, &Worker<T>::forward);
}

template <Isa isa, class T>
void Attention<isa, T>::backward(const AttentionArguments<T>& a) {
  for_heads(a, &Worker<T>::backward);
}

PYHYBRID_INSTANTIATE(Attention);

}  // namespace pyhybrid

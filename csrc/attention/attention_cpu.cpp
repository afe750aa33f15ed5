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

// Calls body(workspace, head) for every head of every graph, with one workspace per thread.
template <class Workspace, class T, class Body>
void for_heads(const AttentionArguments<T>& a, Body body) {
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
    Workspace workspace(largest, a.width);
    for (Index item = begin; item < end; ++item) {
      const Index graph = item / a.heads;
      body(workspace, Head{a.ptr[graph], size(graph), item % a.heads * a.width, a.width});
    }
  });
}

// The attention weights of a few queries: a row per key and a column per query.
template <class T>
struct Weights {
  Tile<T> queries, powers, inverse_sums;
  Real<T> scale;

  Weights(Index nodes, Index width)
      : queries(width, kQueries<T>),
        powers(nodes, kQueries<T>),
        inverse_sums(1, kQueries<T>),
        scale(1 / std::sqrt(Real<T>(width))) {}

  // Returns the weights, but for each column's factor in `inverse_sums`.
  Matrix<T> compute(Input<T> q, Input<T> k) {
    const Index columns = padded<T>(q.rows), keys = k.rows;
    transpose(queries, q);
    multiply(powers, as_is(k), queries.column_range(0, columns));
    const Real<T> to_exponent = scale * Real<T>(M_LOG2E);
    for (Index c = 0; c < columns; c += kLanes<T>) {
      T* const column = powers.data + c;
      Vec<T> top = load(column), sum{};
      for (Index key = 1; key < keys; ++key) top = vmax(top, load(column + key * kQueries<T>));
      for (Index key = 0; key < keys; ++key) {
        const Vec<T> power = vexp2((load(column + key * kQueries<T>) - top) * to_exponent);
        store(column + key * kQueries<T>, power);
        sum += power;
      }
      store(inverse_sums.data + c, Real<T>(1) / sum);
    }
    return powers.row_range(0, keys).column_range(0, columns);
  }
};

template <class T>
struct ForwardSpace {
  Weights<T> weights;
  Tile<T> out;  // transposed

  ForwardSpace(Index nodes, Index width) : weights(nodes, width), out(width, kQueries<T>) {}
};

template <class T>
struct BackwardSpace {
  Weights<T> weights;
  Tile<T> scores;     // their gradients, laid out as the weights
  Tile<T> by_column;  // a column per query
  Tile<T> by_row;     // a row per query
  Tile<T> k_grad, v_grad;

  BackwardSpace(Index nodes, Index width)
      : weights(nodes, width),
        scores(nodes, kQueries<T>),
        by_column(width, kQueries<T>),
        by_row(kQueries<T>, width),
        k_grad(nodes, width),
        v_grad(nodes, width) {}

  // Normalises `powers`, and takes `scores` from the gradient of the weights to that of q kᵀ.
  void through_softmax(Matrix<T> powers) {
    const Real<T> scale = weights.scale;
    for (Index c = 0; c < powers.columns; c += kLanes<T>) {
      T *const power = powers.data + c, *const score = scores.data + c;
      const Vec<T> inverse_sum = load(weights.inverse_sums.data + c);
      const Index end = powers.rows * kQueries<T>;
      Vec<T> mean{};
      for (Index i = 0; i < end; i += kQueries<T>) mean += load(power + i) * load(score + i);
      mean = mean * inverse_sum;
      for (Index i = 0; i < end; i += kQueries<T>) {
        const Vec<T> weight = load(power + i) * inverse_sum;
        store(power + i, weight);
        store(score + i, weight * (load(score + i) - mean) * scale);
      }
    }
  }
};

}  // namespace

template <Isa isa, class T>
void Attention<isa, T>::forward(const AttentionArguments<T>& a) {
  for_heads<ForwardSpace<T>>(a, [&](ForwardSpace<T>& space, Head head) {
    for (Index first = 0; first < head.nodes; first += kQueries<T>) {
      const Index count = std::min(kQueries<T>, head.nodes - first);
      const Matrix<T> powers =
          space.weights.compute(head.of(a.q.value).row_range(first, count), head.of(a.k.value));
      multiply(space.out, transposed(head.of(a.v.value)), powers);
      for (Index row = 0; row < head.width; ++row) {
        for (Index c = 0; c < count; c += kLanes<T>) {
          store(space.out[row] + c,
                load(space.out[row] + c) * load(space.weights.inverse_sums.data + c));
        }
      }
      transpose(head.of(a.out.value).row_range(first, count), space.out.column_range(0, count));
    }
  });
}

template <Isa isa, class T>
void Attention<isa, T>::backward(const AttentionArguments<T>& a) {
  for_heads<BackwardSpace<T>>(a, [&](BackwardSpace<T>& space, Head head) {
    const Input<T> k = head.of(a.k.value), v = head.of(a.v.value);
    for (Index first = 0; first < head.nodes; first += kQueries<T>) {
      const Index count = std::min(kQueries<T>, head.nodes - first);
      const Input<T> q = head.of(a.q.value).row_range(first, count);
      const Input<T> grad = head.of(a.out.grad).row_range(first, count);
      const Matrix<T> weights = space.weights.compute(q, k);
      const Matrix<T> scores =
          space.scores.row_range(0, head.nodes).column_range(0, weights.columns);
      transpose(space.by_column, grad);
      multiply(scores, as_is(v), space.by_column.column_range(0, weights.columns));
      space.through_softmax(weights);

      const Into into = first == 0 ? Into::overwrite : Into::add;
      copy_in(space.by_row, grad);
      multiply(space.v_grad, as_is(weights.column_range(0, count)), space.by_row, into);
      copy_in(space.by_row, q);
      multiply(space.k_grad, as_is(scores.column_range(0, count)), space.by_row, into);
      if (a.q.grad) {
        multiply(space.by_column, transposed(k), scores);
        transpose(head.of(a.q.grad).row_range(first, count),
                  space.by_column.column_range(0, count));
      }
    }
    if (a.k.grad) copy_out(head.of(a.k.grad), space.k_grad);
    if (a.v.grad) copy_out(head.of(a.v.grad), space.v_grad);
  });
}

PYHYBRID_INSTANTIATE(Attention);

}  // namespace pyhybrid

// Several heads at a time, with lanes over them, and over two queries if they fill half a vector.
// In a molecule, one narrow head is too little work for a product, and here none has padding.
#pragma once

#include "attention/attention.h"
#include "attention/softmax.h"
#include "common/multiply.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// In its tiles, a vector holds one channel of all the heads.
template <class T>
class AcrossHeads {
 public:
  AcrossHeads(const AttentionArguments<T>& a, Index most_nodes, Index heads)
      : a_(a),
        heads_(heads),
        copies_(kLanes<T> / heads),
        softmax_(most_nodes, a.width, bool(a.out.grad)),
        k_(most_nodes, a.width * kLanes<T>),
        v_(most_nodes, k_.columns),
        k_grad_(most_nodes, k_.columns),
        v_grad_(most_nodes, k_.columns),
        q_(a.width, kColumns),
        out_(a.width, kColumns) {}

  void forward(Heads heads) {
    read_keys(heads);
    for_queries(heads, [&](Heads queries, Matrix<T> weights) {
      softmax_.exponentiate();
      const Matrix<T> out = out_.column_range(0, weights.columns);
      multiply_lanewise(out, transposed_vectors(v_.row_range(0, heads.nodes)), vectors_of(weights));
      softmax_.normalise(out);
      write_queries(queries.of(a_.out.value), out);
    });
  }

  void backward(Heads heads) {
    read_keys(heads);
    for_queries(heads, [&](Heads queries, Matrix<T> weights) {
      const Matrix<T> of_scores = softmax_.grads(),
                      grad = read_queries(out_, queries.of(a_.out.grad));
      multiply_lanewise(of_scores, vectors_of(v_.row_range(0, heads.nodes)), vectors_of(grad));
      softmax_.backward();

      const bool first = queries.first_node == heads.first_node;
      const auto add = [&](Matrix<T> sums, Matrix<T> left, Matrix<T> right) {
        multiply_lanewise(sums, vectors_of(left), transposed_vectors(right),
                          first ? Input<T>{} : sums);
      };
      add(v_grad_, weights, grad);
      add(k_grad_, of_scores, q_.column_range(0, grad.columns));
      if (!a_.q.grad) return;
      multiply_lanewise(grad, transposed_vectors(k_.row_range(0, heads.nodes)),
                        vectors_of(of_scores));
      write_queries(queries.of(a_.q.grad), grad);
    });
    if (a_.k.grad) write_keys(heads.of(a_.k.grad), k_grad_);
    if (a_.v.grad) write_keys(heads.of(a_.v.grad), v_grad_);
  }

 private:
  static constexpr Index kColumns = 12 * kLanes<T>;

  // Calls body(some of the queries, their scores).
  template <class Body>
  void for_queries(Heads heads, Body body) {
    for (Index first = 0, step = kColumns / heads_; first < heads.nodes; first += step) {
      const Heads queries{heads.first_node + first, std::min(step, heads.nodes - first),
                          heads.first_column, heads.columns};
      const Matrix<T> scores = softmax_.scores(heads.nodes, queries.nodes * heads_);
      multiply_lanewise(scores, vectors_of(k_.row_range(0, heads.nodes)),
                        vectors_of(read_queries(q_, queries.of(a_.q.value))));
      body(queries, scores);
    }
  }

  // A node's row as heads by channels.
  template <class U>
  Matrix<U> by_head(U* row) const {
    return {row, heads_, a_.width};
  }
  Matrix<T> by_channel(T* row, Index stride) const { return {row, a_.width, heads_, stride}; }

  void read_keys(Heads heads) const {
    for (const auto& [tile, source] :
         {std::pair(Matrix<T>(k_), heads.of(a_.k.value)), {v_, heads.of(a_.v.value)}}) {
      for (Index node = 0; node < heads.nodes; ++node) {
        for (Index copy = 0; copy < copies_; ++copy) {
          transpose(by_channel(tile[node] + copy * heads_, kLanes<T>), by_head(source[node]));
        }
      }
    }
  }

  void write_keys(Matrix<T> target, Matrix<T> tile) const {
    for (Index node = 0; node < target.rows; ++node) {
      for (Index c = 0; copies_ == 2 && c < tile.columns; c += kLanes<T>) {
        add_rows(tile[node] + c, tile[node] + c, tile[node] + c + kLanes<T> / 2, kLanes<T> / 2);
      }
      transpose(by_head(target[node]), by_channel(tile[node], kLanes<T>));
    }
  }

  // The lanes of a missing last query are zero, so that it adds nothing to the keys' gradients.
  Matrix<T> read_queries(Matrix<T> tile, Input<T> source) const {
    const Index columns = source.rows * heads_;
    for (Index node = 0; node < source.rows; ++node) {
      transpose(by_channel(tile.data + node * heads_, kColumns), by_head(source[node]));
    }
    if (columns % kLanes<T>) clear(tile.column_range(columns, heads_));
    return tile.column_range(0, padded<T>(columns));
  }

  void write_queries(Matrix<T> target, Matrix<T> tile) const {
    for (Index node = 0; node < target.rows; ++node) {
      transpose(by_head(target[node]), by_channel(tile.data + node * heads_, kColumns));
    }
  }

  const AttentionArguments<T>& a_;
  Index heads_, copies_;
  Softmax<T, kColumns> softmax_;
  Tile<T> k_, v_, k_grad_, v_grad_;  // a row per key
  Tile<T> q_, out_;                  // a row per channel
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// What a message rule works on. A rule is made once per thread from a `Context`, and has
// `forward(span)`, which fills the span's rows of the result or, if it is two-way, adds to `out`,
// and `backward(span)`, which adds to the context's gradients and replaces the filters with theirs.
#pragma once

#include "common/multiply.h"
#include "messages/formulas.h"
#include "messages/node_sums.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Context {
  MessageArguments<T> a;
  Index most_edges;  // in a span
  Tile<T> parameters, parameter_sums;
  NodeSums<T> node_grad, vector_grad;
  NodeSums<T> out;  // for two-way rules

  Tile<T> edge_tile() const { return {most_edges, a.width}; }
};

// A node, and the rows [first, end) of a span that it receives.
struct Inbox {
  Index node, first, end;
};

// The edges into a few consecutive nodes. Its matrices have a row per edge.
template <class T>
struct Span {
  Index first_node, end_node;
  const Index *offsets, *senders;
  Matrix<T> filters;  // each part is padded to whole vectors
  Operand<T> geometry;

  template <class Body>
  PYHYBRID_INLINE void for_inboxes(Body body) const {
    for (Index node = first_node, base = offsets[node]; node < end_node; ++node) {
      body(Inbox{node, offsets[node] - base, offsets[node + 1] - base});
    }
  }

  // Calls body(receiver, edge).
  template <class Body>
  PYHYBRID_INLINE void for_edges(Body body) const {
    for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      for (Index edge = inbox.first; edge < inbox.end; ++edge) body(inbox.node, edge);
    });
  }

  // Sets the first `width` columns of each node's result to its sum of message(node, edge, c, n).
  template <class Message>
  PYHYBRID_INLINE void sum_into(const Matrix<T> out, const Index width, Message message) const {
    for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        Vec<T> sum{};
        for (Index edge = inbox.first; edge < inbox.end; ++edge)
          sum += message(inbox.node, edge, c, n);
        store(out[inbox.node] + c, sum, n);
      });
    });
  }
};

// A linear layer on a span's edges. It is `width` rows of the parameters, transposed, from row
// `first`, and then its bias.
template <class T>
class EdgeLayer {
 public:
  EdgeLayer() = default;
  EdgeLayer(const Context<T>& context, Index first)
      : width_(context.a.width),
        weight_(context.parameters.row_range(first, width_)),
        upright_(transposed_copy<T>(weight_.column_range(0, width_))),
        sums_(context.a.parameters.grad ? context.parameter_sums.row_range(first, width_)
                                        : Matrix<T>{}) {}

  void forward(Matrix<T> out, Input<T> x) const {
    multiply(out, as_is(x.column_range(0, width_)), weight_, {weight_[width_], x.rows, width_, 0});
  }

  // Sets `x_grad` to `start` plus the gradient of x.
  void backward(Matrix<T> x_grad, Input<T> x, Input<T> grad, Input<T> start = {}) const {
    if (sums_) {
      multiply(sums_, transposed(x.column_range(0, width_)), grad, sums_);
      add_column_sums(sums_[width_], grad);
    }
    multiply(x_grad, as_is(grad.column_range(0, width_)), upright_, start);
  }

 private:
  Index width_ = 0;
  Input<T> weight_;
  Tile<T> upright_;
  Matrix<T> sums_;
};

template <class T>
void multiply_in_place(const Matrix<T> tile, const T* factors) {
  for (Index i = 0; i < tile.rows * tile.stride; i += kLanes<T>) {
    store(tile.data + i, load(tile.data + i) * load(factors + i));
  }
}

template <class T>
PYHYBRID_INLINE inline T dot(const T* a, const T* b, Index width) {
  Vec<T> sum{};
  for_vectors<T>(width,
                 [&](Index c, Index n) PYHYBRID_INLINE { sum += load(a + c, n) * load(b + c, n); });
  return lane_sum(sum);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

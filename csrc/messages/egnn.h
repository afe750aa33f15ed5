// EGNN. `vectors` holds how far each node has moved, so an edge is e = geometry + v_j - v_i. With
// nodes = [r, s] and the parameters [u, first layer, second layer, w]:
//
//   m = silu(first(silu(r_i + s_j + filter + |e|² u))),   t = w · silu(second(m))
//
// The result is the sum over senders j of [m, t e] * envelope. Without the last two parameters it
// is that of m alone.
#pragma once

#include "common/activate.h"
#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Egnn {
  const Context<T>& context;
  Index width = context.a.width;
  bool moves = context.parameters.rows > width + 2;
  EdgeLayer<T> first{context, 1},
      second = moves ? EdgeLayer<T>(context, width + 2) : EdgeLayer<T>();
  Tile<T> messages = context.edge_tile(), hidden = context.edge_tile(),
          message_grads = context.edge_tile();
  Tile<T> slopes[3] = {context.edge_tile(), context.edge_tile(), context.edge_tile()};
  Tile<T> edges{context.most_edges, 4}, step_grads{1, context.most_edges};  // edges: [e, |e|²]

  // Leaves the first layer's input in place of the filters.
  void compute(const Span<T>& span, bool keep_slopes) const {
    const Input<T> nodes = context.a.nodes.value, moved = context.a.vectors.value;
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const Index sender = span.senders[edge];
      T squared{};
      for (int axis = 0; axis < 3; ++axis) {
        const T e = edges[edge][axis] =
            span.geometry.value[edge][axis] + moved[sender][axis] - moved[node][axis];
        squared += e * e;
      }
      edges[edge][3] = squared;
      const T *own = nodes[node], *sent = nodes[sender] + width, *u = context.parameters.data;
      T* const filter = span.filters[edge];
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        add_to(filter + c, load(own + c, n) + load(sent + c, n) + load(u + c) * squared);
      });
    });
    const auto activate = [&](Matrix<T> tile, int layer) {
      activate_silu(tile.data, span.filters.rows * tile.stride, tile.data,
                    keep_slopes ? slopes[layer].data : nullptr);
    };
    activate(span.filters, 0);
    first.forward(messages, span.filters);
    activate(messages, 1);
    if (!moves) return;
    second.forward(hidden, messages.row_range(0, span.filters.rows));
    activate(hidden, 2);
  }

  Index w_row() const { return context.parameters.rows - 1; }
  T step(Index edge) const {
    return dot(hidden[edge], context.parameters[w_row()], hidden.columns);
  }

  void forward(const Span<T> span) const {
    const Input<T> m = messages, geometry = span.geometry.value;
    compute(span, false);
    span.sum_into(context.a.out.value, width,
                  [&](Index, Index edge, Index c, Index)
                      PYHYBRID_INLINE { return load(m[edge] + c) * geometry[edge][kEnvelope]; });
    if (!moves) return;
    clear(context.a.out.value.row_range(span.first_node, span.end_node - span.first_node)
              .column_range(width, 3));
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const T damped = step(edge) * geometry[edge][kEnvelope];
      for (int axis = 0; axis < 3; ++axis)
        context.a.out.value[node][width + axis] += damped * edges[edge][axis];
    });
  }

  void backward(const Span<T> span) const {
    const Input<T> grad = context.a.out.grad;
    const Matrix<T> of_messages = message_grads.row_range(0, span.filters.rows);
    compute(span, true);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      scale_row(of_messages[edge], grad[node], span.geometry.value[edge][kEnvelope]);
      if (span.geometry.grad)
        span.geometry.grad[edge][kEnvelope] = dot(grad[node], messages[edge], width);
    });
    if (moves) backward_of_steps(span, of_messages);
    multiply_in_place(of_messages, slopes[1].data);
    first.backward(span.filters, span.filters, of_messages);
    multiply_in_place(span.filters, slopes[0].data);

    multiply(context.parameter_sums,
             transposed(edges.row_range(0, span.filters.rows).column_range(3, 1)), span.filters,
             context.parameter_sums);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      for (T* const target :
           {context.node_grad[node], context.node_grad[span.senders[edge]] + width}) {
        add_rows(target, target, span.filters[edge], width);
      }
      add_edge_grad(span, node, edge, edges[edge],
                    dot(span.filters[edge], context.parameters.data, width) * Real<T>(2));
    });
  }

  void backward_of_steps(const Span<T>& span, Matrix<T> of_messages) const {
    const Matrix<T> of_hidden = hidden.row_range(0, span.filters.rows);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const T *grad = context.a.out.grad[node] + width,
              envelope = span.geometry.value[edge][kEnvelope], t = step(edge);
      const T along =
          grad[0] * edges[edge][0] + grad[1] * edges[edge][1] + grad[2] * edges[edge][2];
      step_grads[0][edge] = along * envelope;
      if (span.geometry.grad) span.geometry.grad[edge][kEnvelope] += along * t;
      add_edge_grad(span, node, edge, grad, t * envelope);
    });
    const Matrix<T> w_sums = context.parameter_sums.row_range(w_row(), 1);
    multiply(w_sums, as_is(step_grads.column_range(0, of_hidden.rows)), hidden, w_sums);
    for (Index edge = 0; edge < of_hidden.rows; ++edge) {
      scale_row(of_hidden[edge], context.parameters[w_row()], step_grads[0][edge]);
    }
    multiply_in_place(of_hidden, slopes[2].data);
    second.backward(of_messages, messages.row_range(0, of_hidden.rows), of_hidden, of_messages);
  }

  // Adds `factor` times `vector` to the gradient of e.
  void add_edge_grad(const Span<T>& span, Index node, Index edge, const T* vector, T factor) const {
    for (int axis = 0; axis < 3; ++axis) {
      const T grad = vector[axis] * factor;
      context.vector_grad[span.senders[edge]][axis] += grad;
      context.vector_grad[node][axis] += -grad;
      if (span.geometry.grad) span.geometry.grad[edge][axis] += grad;
    }
  }

  void scale_row(T* target, const T* source, T factor) const {
    for_vectors<T>(width, [&](Index c, Index n)
                              PYHYBRID_INLINE { store(target + c, load(source + c, n) * factor); });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

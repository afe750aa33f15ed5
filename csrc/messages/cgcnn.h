// CGCNN. With nodes = [r, s] and [f, g] = r_i + s_j + filter, the sum over senders j of
// sigmoid(f) softplus(g).
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Cgcnn {
  const Context<T>& context;

  // Turns the filters into [f, g].
  void add_nodes(const Span<T>& span) const {
    const Input<T> nodes = context.a.nodes.value;
    const Index width = context.a.width;
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      for (const Index part : {0, 1}) {
        const T *own = nodes[node] + part * width,
                *sent = nodes[span.senders[edge]] + (2 + part) * width;
        T* const filter = span.filters[edge] + part * padded<T>(width);
        for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
          add_to(filter + c, load(own + c, n) + load(sent + c, n));
        });
      }
    });
  }

  void forward(const Span<T> span) const {
    const Index part = padded<T>(context.a.width);
    add_nodes(span);
    span.sum_into(context.a.out.value, context.a.width,
                  [&](Index, Index edge, Index c, Index) PYHYBRID_INLINE {
                    const T* sums = span.filters[edge] + c;
                    return gated<T>(load(sums), load(sums + part)).value;
                  });
  }

  void backward(const Span<T> span) const {
    const Index width = context.a.width, part = padded<T>(width);
    const Input<T> grad = context.a.out.grad;
    add_nodes(span);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      T* const sums = span.filters[edge];
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Gated<T> message = gated<T>(load(sums + c), load(sums + part + c));
        store(sums + c, load(grad[node] + c, n) * message.by_f);
        store(sums + part + c, load(grad[node] + c, n) * message.by_g);
      });
    });
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      for (T* const target :
           {context.node_grad[node], context.node_grad[span.senders[edge]] + 2 * width}) {
        add_rows(target, target, span.filters[edge], width);
        add_rows(target + width, target + width, span.filters[edge] + part, width);
      }
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// PNA. The message from j is nodes_j + filter. The result is the messages' [mean, min, max,
// standard deviation], and zero for a node that has none.
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Pna {
  const Context<T>& context;

  // Leaves the messages in place of the filters.
  PYHYBRID_INLINE static Statistics<T> gather(const Input<T>& nodes, const Span<T>& span,
                                              Inbox inbox, Index c, Index n) {
    return Statistics<T>::of(inbox.first, inbox.end, [&](Index edge) PYHYBRID_INLINE {
      const Vec<T> sum = load(nodes[span.senders[edge]] + c, n) + load(span.filters[edge] + c);
      store(span.filters[edge] + c, sum);
      return sum;
    });
  }

  void forward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value;
    const Index width = nodes.columns;
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      T* const out = context.a.out.value[inbox.node];
      if (inbox.first == inbox.end) return clear(context.a.out.value.row_range(inbox.node, 1));
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Statistics<T> s = gather(nodes, span, inbox, c, n);
        store(out + c, s.mean, n);
        store(out + width + c, s.low, n);
        store(out + 2 * width + c, s.high, n);
        store(out + 3 * width + c, s.deviation, n);
      });
    });
  }

  void backward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value;
    const Index width = nodes.columns;
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      if (inbox.first == inbox.end) return;
      const T* grad = context.a.out.grad[inbox.node];
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        gather(nodes, span, inbox, c, n)
            .backward(
                inbox.first, inbox.end,
                [&](Index edge) PYHYBRID_INLINE { return load(span.filters[edge] + c); },
                [&](int i) PYHYBRID_INLINE { return load(grad + i * width + c, n); },
                [&](Index edge, Vec<T> value)
                    PYHYBRID_INLINE { store(span.filters[edge] + c, value); });
      });
    });
    for (Index edge = 0; edge < span.filters.rows; ++edge) {
      T* const sent = context.node_grad[span.senders[edge]];
      add_rows(sent, sent, span.filters[edge], width);
    }
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// PNA. The message from j is nodes_j + filter. The result is the messages' [mean, min, max,
// standard deviation], and zero for a node that has none.
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Pna {
  // As in torch_geometric, a variance up to this counts as none.
  static constexpr double kLeastVariance = 1e-5;

  const Context<T>& context;

  struct Statistics {
    Vec<T> mean, low, high, deviation;
  };

  // Leaves the messages in place of the filters.
  PYHYBRID_INLINE static Statistics gather(const Input<T>& nodes, const Span<T>& span, Inbox inbox,
                                           Index c, Index n) {
    const auto message = [&](Index edge) PYHYBRID_INLINE {
      const Vec<T> sum = load(nodes[span.senders[edge]] + c, n) + load(span.filters[edge] + c);
      store(span.filters[edge] + c, sum);
      return sum;
    };
    const Vec<T> first = message(inbox.first);  // moments about it do not cancel
    Vec<T> low = first, high = first, sum{}, squares{};
    for (Index edge = inbox.first + 1; edge < inbox.end; ++edge) {
      const Vec<T> value = message(edge), step = value - first;
      low = vmin(low, value);
      high = vmax(high, value);
      sum += step;
      squares += step * step;
    }
    const Real<T> share = Real<T>(1) / (inbox.end - inbox.first);
    const Vec<T> shift = sum * share, variance = squares * share - shift * shift;
    return {first + shift, low, high,
            where(variance > constant<T>(kLeastVariance), vsqrt(variance), Vec<T>{})};
  }

  void forward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value;
    const Index width = nodes.columns;
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      T* const out = context.a.out.value[inbox.node];
      if (inbox.first == inbox.end) return clear(context.a.out.value.row_range(inbox.node, 1));
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Statistics s = gather(nodes, span, inbox, c, n);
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
      const Real<T> share = Real<T>(1) / (inbox.end - inbox.first);
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Statistics s = gather(nodes, span, inbox, c, n);
        // Messages that tie for an extreme share its gradient.
        const Vec<Real<T>> one = splat(Real<T>(1)), zero{};
        Vec<Real<T>> lows{}, highs{};
        for (Index edge = inbox.first; edge < inbox.end; ++edge) {
          const Vec<T> value = load(span.filters[edge] + c);
          lows += where(value > s.low, zero, one);
          highs += where(value < s.high, zero, one);
        }
        const Vec<T> per_edge = load(grad + c, n) * share;
        const Vec<T> per_low = load(grad + width + c, n) * (one / lows);
        const Vec<T> per_high = load(grad + 2 * width + c, n) * (one / highs);
        const Vec<T> slope = where(s.deviation > Vec<T>{},
                                   load(grad + 3 * width + c, n) * (share / s.deviation), Vec<T>{});
        for (Index edge = inbox.first; edge < inbox.end; ++edge) {
          const Vec<T> value = load(span.filters[edge] + c);
          store(span.filters[edge] + c, per_edge + slope * (value - s.mean) +
                                            where(value > s.low, Vec<T>{}, per_low) +
                                            where(value < s.high, Vec<T>{}, per_high));
        }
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

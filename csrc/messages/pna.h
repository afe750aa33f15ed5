// PNA. The message from j is nodes_j + filter. The result is the messages' [mean, min, max,
// standard deviation], and zero for a node that has none.
#pragma once

#include "messages/inbox.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Pna {
  // As in torch_geometric, a variance up to this counts as none.
  static constexpr double kLeastVariance = 1e-5;

  struct Statistics {
    Vec<T> mean, low, high, deviation;
  };

  // Leaves the messages in place of the filters.
  PYHYBRID_INLINE static Statistics gather(const Input<T>& nodes, const Inbox<T>& inbox, Index c,
                                           Index n) {
    const auto message = [&](Index edge) PYHYBRID_INLINE {
      const Vec<T> sum = load(nodes[inbox.senders[edge]] + c, n) + load(inbox.filters[edge] + c);
      store(inbox.filters[edge] + c, sum);
      return sum;
    };
    const Vec<T> first = message(0);  // moments about it do not cancel
    Vec<T> low = first, high = first, sum{}, squares{};
    for (Index edge = 1; edge < inbox.size; ++edge) {
      const Vec<T> value = message(edge), step = value - first;
      low = vmin(low, value);
      high = vmax(high, value);
      sum += step;
      squares += step * step;
    }
    const Real<T> share = Real<T>(1) / inbox.size;
    const Vec<T> shift = sum * share, variance = squares * share - shift * shift;
    return {first + shift, low, high,
            where(variance > constant<T>(kLeastVariance), vsqrt(variance), Vec<T>{})};
  }

  static void forward(const MessageArguments<T>& a, const Inbox<T> inbox) {
    const Index width = a.width;
    const Input<T> nodes = a.nodes.value;
    T* const out = a.out.value[inbox.node];
    if (inbox.size == 0) return clear(a.out.value.row_range(inbox.node, 1));
    for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
      const Statistics s = gather(nodes, inbox, c, n);
      store(out + c, s.mean, n);
      store(out + width + c, s.low, n);
      store(out + 2 * width + c, s.high, n);
      store(out + 3 * width + c, s.deviation, n);
    });
  }

  static void backward(const MessageArguments<T>& a, const Inbox<T> inbox,
                       const NodeGradients<T>& gradients) {
    if (inbox.size == 0) return;
    const Index width = a.width;
    const Input<T> nodes = a.nodes.value;
    const T* grad = a.out.grad[inbox.node];
    const Real<T> share = Real<T>(1) / inbox.size;
    for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
      const Statistics s = gather(nodes, inbox, c, n);
      const Vec<T> of_mean = load(grad + c, n), of_low = load(grad + width + c, n);
      const Vec<T> of_high = load(grad + 2 * width + c, n),
                   of_deviation = load(grad + 3 * width + c, n);

      // Messages that tie for an extreme share its gradient.
      const Vec<Real<T>> one = splat(Real<T>(1)), zero{};
      Vec<Real<T>> lows{}, highs{};
      for (Index edge = 0; edge < inbox.size; ++edge) {
        const Vec<T> value = load(inbox.filters[edge] + c);
        lows += where(value > s.low, zero, one);
        highs += where(value < s.high, zero, one);
      }
      const Vec<T> per_low = of_low * (one / lows), per_high = of_high * (one / highs);
      const Vec<T> slope =
          where(s.deviation > Vec<T>{}, of_deviation * (share / s.deviation), Vec<T>{});
      for (Index edge = 0; edge < inbox.size; ++edge) {
        const Vec<T> value = load(inbox.filters[edge] + c);
        store(inbox.filters[edge] + c, of_mean * share + slope * (value - s.mean) +
                                           where(value > s.low, Vec<T>{}, per_low) +
                                           where(value < s.high, Vec<T>{}, per_high));
      }
    });
    for (Index edge = 0; edge < inbox.size; ++edge) {
      T* const sent = gradients.nodes[inbox.senders[edge]];
      add_rows(sent, sent, inbox.filters[edge], width);
    }
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

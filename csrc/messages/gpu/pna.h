#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Pna {
  static void forward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      const Index first = m.offsets[node], end = m.offsets[node + 1];
      const auto message = [&](Index e) {
        return m.nodes.value[m.senders[e]][c] + m.filters[e][c];
      };
      const Statistics<T> s =
          first < end ? Statistics<T>::of(first, end, message) : Statistics<T>{};
      T* const out = m.out.value[node] + c;
      out[0] = s.mean, out[m.width] = s.low, out[2 * m.width] = s.high,
      out[3 * m.width] = s.deviation;
    });
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      const Index first = m.offsets[node], end = m.offsets[node + 1];
      const auto message = [&](Index e) {
        return m.nodes.value[m.senders[e]][c] + m.filters[e][c];
      };
      if (first == end) return;
      Statistics<T>::of(first, end, message)
          .backward(
              first, end, message, [&](int i) { return m.out.grad[node][i * m.width + c]; },
              [&](Index edge, T grad) { m.filters[edge][c] = grad; });
    });
    sum_filter_grads(queue, m);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Cgcnn {
  PYHYBRID_DEVICE static Gated<T> message(const Messaging<T>& m, Index node, Index edge, int c) {
    const T *own = m.nodes.value[node], *sent = m.nodes.value[m.senders[edge]] + 2 * m.width;
    const auto sum = [&](Index i) { return m.filters[edge][i] + (own[i] + sent[i]); };
    return gated<T>(sum(c), sum(m.width + c));
  }

  static void forward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_received(node,
                           [&](Index edge, Index) { sum += message(m, node, edge, c).value; });
      m.out.value[node][c] = sum;
    });
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
      const Index node = m.graph.receivers[edge];
      const Gated<T> slopes = message(m, node, edge, c);
      m.filters[edge][c] = m.out.grad[node][c] * slopes.by_f;
      m.filters[edge][m.width + c] = m.out.grad[node][c] * slopes.by_g;
    });
    sum_filter_grads(queue, m);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

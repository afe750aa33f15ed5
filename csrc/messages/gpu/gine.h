#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Gine {
  static void forward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_received(node, [&](Index edge, Index sender) {
        sum += relu<T>(m.nodes.value[sender][c] + m.filters[edge][c]);
      });
      m.out.value[node][c] = sum;
    });
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_sent(node, [&](Index edge, Index receiver) {
        T& filter = m.filters[edge][c];
        sum += filter = relu_backward<T>(m.nodes.value[node][c] + filter, m.out.grad[receiver][c]);
      });
      if (m.nodes.grad) m.nodes.grad[node][c] = sum;
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

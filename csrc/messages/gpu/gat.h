#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Gat {
  enum { kWeight, kScoreGrad, kColumns };

  // Returns those columns for each edge, and leaves what the ReLU gives in place of the filters.
  static Matrix<T> attend(Queue& queue, const Messaging<T> m) {
    const Matrix<T> edges = queue.scratch<T>(m.graph.edges, kColumns);
    for_rows(queue, m.graph.edges, [=] PYHYBRID_DEVICE(Index edge) {
      const Index node = m.graph.receivers[edge];
      const T *own = m.nodes.value[node], *sent = m.nodes.value[m.senders[edge]] + m.width;
      const T score = row_sum<T>(m.width, [&](int c) {
        T& filter = m.filters[edge][c];
        return (filter = leaky_relu<T>(own[c] + sent[c] + filter)) * m.parameters.value[0][c];
      });
      const T of_weight =
          m.out.grad ? row_sum<T>(m.width, [&](int c) { return m.out.grad[node][c] * sent[c]; })
                     : T{};
      if (lane_index() == 0) edges[edge][kWeight] = score, edges[edge][kScoreGrad] = of_weight;
    });
    for_cells(queue, m.graph.nodes, 1, [=] PYHYBRID_DEVICE(Index node, int) {
      const auto for_inbox = [&](auto body) {
        m.graph.for_received(node, [&](Index edge, Index) { body(edges[edge]); });
      };
      Real<T> top = -INFINITY;
      T sum{}, mean{};
      for_inbox([&](T* e) { top = vmax(top, value_of(e[kWeight])); });
      for_inbox([&](T* e) { sum += e[kWeight] = vexp2((e[kWeight] - top) * Real<T>(M_LOG2E)); });
      const T factor = Real<T>(1) / sum;
      for_inbox([&](T* e) { mean += (e[kWeight] = e[kWeight] * factor) * e[kScoreGrad]; });
      for_inbox([&](T* e) { e[kScoreGrad] = (e[kScoreGrad] - mean) * e[kWeight]; });
    });
    return edges;
  }

  static void forward(Queue& queue, const Messaging<T> m) {
    const Matrix<T> edges = attend(queue, m);
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_received(node, [&](Index edge, Index sender) {
        sum += m.nodes.value[sender][m.width + c] * edges[edge][kWeight];
      });
      m.out.value[node][c] = sum;
    });
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    const Matrix<T> edges = attend(queue, m);
    sum_parameter_grad(queue, m, 0, [=] PYHYBRID_DEVICE(Index edge, Index c) {
      return edges[edge][kScoreGrad] * m.filters[edge][c];
    });
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_sent(node, [&](Index edge, Index receiver) {
        T& filter = m.filters[edge][c];
        filter = leaky_relu_backward<T>(filter, m.parameters.value[0][c] * edges[edge][kScoreGrad]);
        sum += filter + m.out.grad[receiver][c] * edges[edge][kWeight];
      });
      if (m.nodes.grad) m.nodes.grad[node][m.width + c] = sum;
    });
    for_cells(queue, m.nodes.grad.rows, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      m.nodes.grad[node][c] = m.graph.sum_received(node, m.filters, c);
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

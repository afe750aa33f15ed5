#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Schnet {
  // Applies the activation in place, sets `slopes` if it is given, and returns the layer's output.
  static Matrix<T> generate(Queue& queue, const Messaging<T> m, const Matrix<T> slopes) {
    for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
      const Activated<T> f = shifted_softplus<T>(m.filters[edge][c]);
      m.filters[edge][c] = f.value;
      if (slopes) slopes[edge][c] = f.slope;
    });
    const Matrix<T> generated = queue.scratch<T>(m.graph.edges, m.width);
    m.edge_layer(0, false).forward(queue, m.filters, generated);
    return generated;
  }

  // The map from `x` to `out` is symmetric, so it also takes the result's gradient to the nodes'.
  static void convolve(Queue& queue, const Messaging<T> m, const Input<T> generated,
                       const Input<T> x, const Matrix<T> out) {
    for_cells(queue, out.rows, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_neighbours(node, [&](Index edge, Index other, int) {
        sum += generated[edge][c] * m.geometry.value[edge][kEnvelope] * x[other][c];
      });
      out[node][c] = sum;
    });
  }

  static void forward(Queue& queue, const Messaging<T> m) {
    convolve(queue, m, generate(queue, m, {}), m.nodes.value, m.out.value);
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    const Matrix<T> slopes = queue.scratch<T>(m.graph.edges, m.width);
    const Matrix<T> generated = generate(queue, m, slopes);
    convolve(queue, m, generated, m.out.grad, m.nodes.grad);
    for_rows(queue, m.graph.edges, [=] PYHYBRID_DEVICE(Index edge) {
      const Index i = m.graph.receivers[edge], j = m.senders[edge];
      T of_envelope{};
      for_columns(m.width, [&](int c) {
        const T of_damped =
            m.out.grad[i][c] * m.nodes.value[j][c] + m.out.grad[j][c] * m.nodes.value[i][c];
        of_envelope += of_damped * generated[edge][c];
        generated[edge][c] = of_damped * m.geometry.value[edge][kEnvelope];
      });
      if (!m.geometry.grad) return;
      of_envelope = warp_sum(of_envelope);
      for_columns(kGeometryColumns,
                  [&](int c) { m.geometry.grad[edge][c] = c == kEnvelope ? of_envelope : T{}; });
    });
    m.edge_layer(0, false).backward(queue, {m.filters, m.filters}, generated);
    for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
      m.filters[edge][c] = m.filters[edge][c] * slopes[edge][c];
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

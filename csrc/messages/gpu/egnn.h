#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Egnn {
  // The columns of `edges`, after the three of e.
  enum { kSquared = 3, kStep, kStepGrad, kColumns };

  // The inputs of the three activations are the filters, `first` and `second`.
  struct Layers {
    Matrix<T> edges, first, second;
  };

  static Layers compute(Queue& queue, const Messaging<T> m) {
    const Index count = m.graph.edges;
    const bool moves = m.parameters.value.rows > m.width + 2;
    Layers z{queue.scratch<T>(count, kColumns), queue.scratch<T>(count, m.width), {}};
    if (moves) z.second = queue.scratch<T>(count, m.width);  // as a `?:` above, it crashes nvcc 13
    for_cells(queue, count, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
      const Index node = m.graph.receivers[edge], sender = m.senders[edge];
      T squared{};
      for (int axis = 0; axis < 3; ++axis) {
        const T e = m.geometry.value[edge][axis] + m.vectors.value[sender][axis] -
                    m.vectors.value[node][axis];
        squared += e * e;
        if (c == 0) z.edges[edge][axis] = e;
      }
      if (c == 0) z.edges[edge][kSquared] = squared;
      m.filters[edge][c] += m.nodes.value[node][c] + m.nodes.value[sender][m.width + c] +
                            m.parameters.value[0][c] * squared;
    });
    m.edge_layer(1, true).forward(queue, m.filters, z.first);
    if (!moves) return z;
    m.edge_layer(m.width + 2, true).forward(queue, z.first, z.second);
    for_rows(queue, count, [=] PYHYBRID_DEVICE(Index edge) {
      const T* w = m.parameters.value[m.parameters.value.rows - 1];
      const T step =
          row_sum<T>(m.width, [&](int c) { return silu<T>(z.second[edge][c]).value * w[c]; });
      if (lane_index() > 0) return;
      z.edges[edge][kStep] = step;
      if (m.out.grad)
        z.edges[edge][kStepGrad] = along(m, z, edge) * m.geometry.value[edge][kEnvelope];
    });
    return z;
  }

  // The product of e with the gradient of its receiver's move.
  PYHYBRID_DEVICE static T along(const Messaging<T>& m, const Layers& z, Index edge) {
    const T *grad = m.out.grad[m.graph.receivers[edge]] + m.width, *e = z.edges[edge];
    return grad[0] * e[0] + grad[1] * e[1] + grad[2] * e[2];
  }

  static void forward(Queue& queue, const Messaging<T> m) {
    const Layers z = compute(queue, m);
    for_cells(queue, m.graph.nodes, m.out.value.columns, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sum{};
      m.graph.for_received(node, [&](Index edge, Index) {
        const T message = c < m.width ? silu<T>(z.first[edge][c]).value
                                      : z.edges[edge][kStep] * z.edges[edge][c - m.width];
        sum += message * m.geometry.value[edge][kEnvelope];
      });
      m.out.value[node][c] = sum;
    });
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    const Layers z = compute(queue, m);
    const Matrix<T> of_first = queue.scratch<T>(m.graph.edges, m.width);
    if (z.second) backward_of_steps(queue, m, z, of_first);
    for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
      const T direct = m.out.grad[m.graph.receivers[edge]][c] * m.geometry.value[edge][kEnvelope] *
                       silu<T>(z.first[edge][c]).slope;
      of_first[edge][c] = z.second ? of_first[edge][c] + direct : direct;
    });
    m.edge_layer(1, true).backward(queue, {m.filters, m.filters}, of_first);
    sum_parameter_grad(queue, m, 0, [=] PYHYBRID_DEVICE(Index edge, Index c) {
      return z.edges[edge][kSquared] * m.filters[edge][c];
    });
    sum_filter_grads(queue, m);
    if (m.geometry.grad || m.vectors.grad) backward_of_geometry(queue, m, z);
  }

  static void backward_of_steps(Queue& queue, const Messaging<T> m, const Layers z,
                                const Matrix<T> of_first) {
    const Index w_row = m.parameters.value.rows - 1;
    sum_parameter_grad(queue, m, w_row, [=] PYHYBRID_DEVICE(Index edge, Index c) {
      return z.edges[edge][kStepGrad] * silu<T>(z.second[edge][c]).value;
    });
    for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
      T& second = z.second[edge][c];
      second = z.edges[edge][kStepGrad] * m.parameters.value[w_row][c] * silu<T>(second).slope;
    });
    m.edge_layer(m.width + 2, true).backward(queue, {z.first, of_first}, z.second);
  }

  static void backward_of_geometry(Queue& queue, const Messaging<T> m, const Layers z) {
    const Matrix<T> of_geometry =
        m.geometry.grad ? m.geometry.grad : queue.scratch<T>(m.graph.edges, kGeometryColumns);
    for_rows(queue, m.graph.edges, [=] PYHYBRID_DEVICE(Index edge) {
      const T *grad = m.out.grad[m.graph.receivers[edge]], *e = z.edges[edge];
      const T of_squared =
          row_sum<T>(m.width, [&](int c) { return m.filters[edge][c] * m.parameters.value[0][c]; });
      const T of_envelope =
          row_sum<T>(m.width, [&](int c) { return grad[c] * silu<T>(z.first[edge][c]).value; });
      for_columns(kGeometryColumns, [&](int c) {
        T sum = c == kEnvelope ? of_envelope : e[c] * of_squared * Real<T>(2);
        if (z.second) {
          sum +=
              e[kStep] * (c == kEnvelope ? along(m, z, edge)
                                         : grad[m.width + c] * m.geometry.value[edge][kEnvelope]);
        }
        of_geometry[edge][c] = sum;
      });
    });
    for_cells(queue, m.vectors.grad.rows, 3, [=] PYHYBRID_DEVICE(Index node, int axis) {
      m.vectors.grad[node][axis] =
          m.graph.sum_sent(node, of_geometry, axis) - m.graph.sum_received(node, of_geometry, axis);
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

#pragma once

#include "messages/gpu/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Painn {
  PYHYBRID_DEVICE static auto way(const Messaging<T>& m, Index edge, Index sender, int sign,
                                  int c) {
    const auto parts = [&](const T* row) {
      return [row = row + c, width = m.width](int i) { return row[i * width]; };
    };
    return painn_way(m.geometry.value[edge], sign, parts(m.nodes.value[sender]),
                     parts(m.filters[edge]), parts(m.vectors.value[sender]));
  }

  static void forward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T sums[4] = {};
      m.graph.for_neighbours(node, [&](Index edge, Index other, int sign) {
        way(m, edge, other, sign, c).forward([&](int i, T value) { sums[i] += value; });
      });
      for (int i = 0; i < 4; ++i) m.out.value[node][i * m.width + c] = sums[i];
    });
  }

  static void backward(Queue& queue, const Messaging<T> m) {
    for_cells(queue, m.graph.nodes, m.width, [=] PYHYBRID_DEVICE(Index node, int c) {
      T of_sent[3] = {}, of_vector[3] = {};
      m.graph.for_neighbours(node, [&](Index edge, Index other, int sign) {
        way(m, edge, node, -sign, c)
            .backward([&](int i) { return m.out.grad[other][i * m.width + c]; },
                      [&](int axis, T value) { of_vector[axis] += value; }, [](int, T) {},
                      [&](int i, T value, T) { of_sent[i] += value; });
      });
      for (int i = 0; i < 3; ++i) {
        if (m.nodes.grad) m.nodes.grad[node][i * m.width + c] = of_sent[i];
        if (m.vectors.grad) m.vectors.grad[node][i * m.width + c] = of_vector[i];
      }
    });
    for_rows(queue, m.graph.edges, [=] PYHYBRID_DEVICE(Index edge) {
      T of_geometry[kGeometryColumns] = {};
      for_columns(m.width, [&](int c) {
        T of_filter[3] = {};
        const auto add = [&](Index sender, Index receiver, int sign) {
          way(m, edge, sender, sign, c)
              .backward([&](int i) { return m.out.grad[receiver][i * m.width + c]; }, [](int, T) {},
                        [&](int i, T value) {
                          of_geometry[i] += i == kEnvelope || sign > 0 ? value : -value;
                        },
                        [&](int i, T, T value) { of_filter[i] += value; });
        };
        add(m.senders[edge], m.graph.receivers[edge], 1);
        add(m.graph.receivers[edge], m.senders[edge], -1);
        for (int i = 0; i < 3; ++i) m.filters[edge][i * m.width + c] = of_filter[i];
      });
      if (!m.geometry.grad) return;
      PYHYBRID_UNROLL
      for (int i = 0; i < kGeometryColumns; ++i) {
        const T sum = warp_sum(of_geometry[i]);
        if (lane_index() == 0) m.geometry.grad[edge][i] = sum;
      }
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

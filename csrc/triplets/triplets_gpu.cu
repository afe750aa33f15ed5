// Each edge's filtered values, one per order and channel, are in scratch memory. A thread has one
// edge and channel, and walks over the edges that form a triplet with it.

#include "graph/edge_lists.h"
#include "triplets/angles.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr int kMostOrders = 8;

template <class T>
struct Meeting : TripletArguments<T> {
  EdgeLists graph;
  int width, functions;
  Matrix<T> filtered;  // [edges, orders * width]

  PYHYBRID_DEVICE T filter(Index edge, int l, int c) const {
    T sum{};
    for (int n = l * functions; n < (l + 1) * functions; ++n)
      sum += this->radial.value[edge][n] * this->weight.value[n][c];
    return sum;
  }

  // Calls body(l, P_l and its slope) for each order, unless the edges are each other's reverse.
  template <class Body>
  PYHYBRID_DEVICE void for_orders(Index in, Index out, Index receiver, Body body) const {
    if (is_reverse<T>(*this, in, out, receiver)) return;
    const T *u = this->incoming.value[in], *v = this->outgoing.value[out];
    Legendre<T> p{u[0] * v[0] + u[1] * v[1] + u[2] * v[2]};
    PYHYBRID_UNROLL
    for (int l = 0; l < kMostOrders; ++l) {
      if (l < this->orders) body(l, p);
      p.advance(l);
    }
  }
};

template <class T>
Meeting<T> with_filtered(Queue& queue, const TripletArguments<T>& a) {
  if (a.orders > kMostOrders) throw std::invalid_argument("on a GPU, triplets may have 8 orders");
  const Index edges = a.x.value.rows;
  const int width = a.x.value.columns,
            functions = a.weight.value.rows / std::max<Index>(a.orders, 1);
  const Meeting<T> m{a,
                     {a.nodes, edges, a.senders, a.offsets, a.by_sender},
                     width,
                     functions,
                     queue.scratch<T>(edges, a.orders * width)};
  for_cells(queue, edges, width, [=] PYHYBRID_DEVICE(Index edge, int c) {
    for (int l = 0; l < m.orders; ++l)
      m.filtered[edge][l * m.width + c] = m.x.value[edge][c] * m.filter(edge, l, c);
  });
  return m;
}

// Of each edge as the incoming, or as the outgoing, one of its triplets.
template <class T>
void direction_grads(Queue& queue, const Meeting<T> m, bool incoming) {
  const Matrix<T> target = incoming ? m.incoming.grad : m.outgoing.grad;
  for_rows(queue, target.rows, [=] PYHYBRID_DEVICE(Index edge) {
    T sums[3] = {};
    const auto add = [&](Index in, Index out, Index receiver) {
      T of_cosine{};
      m.for_orders(in, out, receiver, [&](int l, const Legendre<T>& p) {
        for_columns(m.width, [&](int c) {
          of_cosine += m.out.grad[out][c] * m.filtered[in][l * m.width + c] * p.slope;
        });
      });
      const T* other = incoming ? m.outgoing.value[out] : m.incoming.value[in];
      for (int axis = 0; axis < 3; ++axis) sums[axis] += of_cosine * other[axis];
    };
    const Index receiver = m.graph.receivers[edge];
    if (incoming) {
      m.graph.for_sent(receiver, [&](Index out, Index further) { add(edge, out, further); });
    } else {
      m.graph.for_received(m.senders[edge], [&](Index in, Index) { add(in, edge, receiver); });
    }
    for (int axis = 0; axis < 3; ++axis) {
      const T sum = warp_sum(sums[axis]);
      if (lane_index() == 0) target[edge][axis] = sum;
    }
  });
}

}  // namespace PYHYBRID_ISA

template <class T>
void Triplets<Isa::gpu, T>::forward(Queue& queue, const TripletArguments<T>& a) {
  const Meeting<T> m = with_filtered(queue, a);
  check_edges(queue, m.graph);
  for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
    const Index receiver = m.graph.receivers[edge];
    T sum{};
    m.graph.for_received(m.senders[edge], [&](Index in, Index) {
      T of_triplet{};
      m.for_orders(in, edge, receiver, [&](int l, const Legendre<T>& p) {
        of_triplet += p.value * m.filtered[in][l * m.width + c];
      });
      sum += of_triplet;
    });
    m.out.value[edge][c] = sum;
  });
}

template <class T>
void Triplets<Isa::gpu, T>::backward(Queue& queue, const TripletArguments<T>& a) {
  const Meeting<T> m = with_filtered(queue, a);
  direction_grads(queue, m, true);
  direction_grads(queue, m, false);

  const Matrix<T> of_filters = m.filtered;
  for_cells(queue, m.graph.edges, m.width, [=] PYHYBRID_DEVICE(Index edge, int c) {
    T of_filtered[kMostOrders] = {}, of_x{};
    m.graph.for_sent(m.graph.receivers[edge], [&](Index out, Index receiver) {
      const T grad = m.out.grad[out][c];
      m.for_orders(edge, out, receiver,
                   [&](int l, const Legendre<T>& p) { of_filtered[l] += p.value * grad; });
    });
    PYHYBRID_UNROLL
    for (int l = 0; l < kMostOrders; ++l) {
      if (l >= m.orders) continue;
      of_x += of_filtered[l] * m.filter(edge, l, c);
      of_filters[edge][l * m.width + c] = of_filtered[l] * m.x.value[edge][c];
    }
    if (m.x.grad) m.x.grad[edge][c] = of_x;
  });
  for_cells(queue, m.graph.edges, m.radial.grad.columns, [=] PYHYBRID_DEVICE(Index edge, int n) {
    const T* of_filter = of_filters[edge] + n / m.functions * m.width;
    T sum{};
    for (int c = 0; c < m.width; ++c) sum += of_filter[c] * m.weight.value[n][c];
    m.radial.grad[edge][n] = sum;
  });
  sum_columns<T>(
      queue, m.graph.edges, m.weight.grad.rows * m.width,
      [=] PYHYBRID_DEVICE(Index edge, int cell) {
        const int n = cell / m.width;
        return m.radial.value[edge][n] *
               of_filters[edge][n / m.functions * m.width + cell % m.width];
      },
      [=] PYHYBRID_DEVICE(Index cell, T sum) { m.weight.grad.data[cell] = sum; });
}

PYHYBRID_INSTANTIATE(Triplets);

}  // namespace pyhybrid

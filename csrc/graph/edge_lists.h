// A graph's edges by receiver and by sender, with which a GPU sums at either end without atomics.
#pragma once

#include "gpu/loops.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

struct EdgeLists {
  Index nodes, edges;
  const Index *senders, *offsets;  // node i receives the edges [offsets[i], offsets[i + 1])
  const Index* sent_offsets;       // the start of `by_sender`, in which the next two follow
  const Index* sent = sent_offsets + nodes + 1;  // the edges, in the order of their senders
  const Index* receivers = sent + edges;

  // Calls body(edge, sender).
  template <class Body>
  PYHYBRID_DEVICE void for_received(Index node, Body body) const {
    for (Index edge = offsets[node], end = offsets[node + 1]; edge < end; ++edge)
      body(edge, senders[edge]);
  }

  // Calls body(edge, receiver).
  template <class Body>
  PYHYBRID_DEVICE void for_sent(Index node, Body body) const {
    for (Index at = sent_offsets[node], end = sent_offsets[node + 1]; at < end; ++at)
      body(sent[at], receivers[sent[at]]);
  }

  // For two-way edges. Calls body(edge, other end, 1 if the edge's vector points there, else -1).
  template <class Body>
  PYHYBRID_DEVICE void for_neighbours(Index node, Body body) const {
    for_received(node, [&](Index edge, Index other) { body(edge, other, 1); });
    for_sent(node, [&](Index edge, Index other) { body(edge, other, -1); });
  }

  // The sums of a column of `values`, which has a row per edge.
  template <class T>
  PYHYBRID_DEVICE T sum_received(Index node, Matrix<T> values, Index column) const {
    T sum{};
    for_received(node, [&](Index edge, Index) { sum += values[edge][column]; });
    return sum;
  }

  template <class T>
  PYHYBRID_DEVICE T sum_sent(Index node, Matrix<T> values, Index column) const {
    T sum{};
    for_sent(node, [&](Index edge, Index) { sum += values[edge][column]; });
    return sum;
  }
};

// Stops the device before a later kernel follows a bad index.
void check_edges(Queue& queue, const EdgeLists& lists);

// Likewise, unless the `count` + 1 values of `ptr` rise from 0 to `total` without falling.
void check_ptr(Queue& queue, const Index* ptr, Index count, Index total);

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

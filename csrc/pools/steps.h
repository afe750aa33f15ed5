// The work on some channels of one graph, for both devices.
#pragma once

#include "common/channels.h"
#include "pools/pools.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Some channels of one graph's nodes.
template <class T>
struct PooledNodes {
  Channels<T> first;
  Index count;

  PYHYBRID_SHARED static PooledNodes of(const PoolsArguments<T>& a, Channels<T> graph) {
    const Index first = a.ptr[graph.row];
    return {{first, graph.width, graph.offset, graph.count}, a.ptr[graph.row + 1] - first};
  }

  PYHYBRID_SHARED Channels<T> operator[](Index node) const {
    return {first.row + node, first.width, first.offset, first.count};
  }

  PYHYBRID_SHARED Vec<T> largest(Input<T> x) const {
    Vec<T> top = count > 0 ? first.get(x) : Vec<T>{};
    for (Index node = 1; node < count; ++node) top = vmax(top, (*this)[node].get(x));
    return top;
  }

  PYHYBRID_SHARED Real<T> share() const { return Real<T>(1) / vmax<Index>(count, 1); }
};

template <class T>
struct PoolsForward {
  PYHYBRID_SHARED static void at(const PoolsArguments<T>& a, Channels<T> at) {
    const auto nodes = PooledNodes<T>::of(a, at);
    Vec<T> sum{};
    for (Index node = 0; node < nodes.count; ++node) sum += nodes[node].get(a.x.value);
    at.set(a.out.value, 0, sum * Real<T>(a.sum_scale));
    at.set(a.out.value, 1, sum * nodes.share());
    at.set(a.out.value, 2, nodes.largest(a.x.value));
  }
};

template <class T>
struct PoolsBackward {
  PYHYBRID_SHARED static void at(const PoolsArguments<T>& a, Channels<T> at) {
    const auto nodes = PooledNodes<T>::of(a, at);
    const Vec<T> top = nodes.largest(a.x.value), none{};
    Vec<T> ties{};
    for (Index node = 0; node < nodes.count; ++node)
      ties += where(nodes[node].get(a.x.value) < top, none, constant<T>(1));
    const Vec<T> of_top = at.get(a.out.grad, 2) * (Real<T>(1) / ties);
    const Vec<T> of_all =
        at.get(a.out.grad, 0) * Real<T>(a.sum_scale) + at.get(a.out.grad, 1) * nodes.share();
    for (Index node = 0; node < nodes.count; ++node)
      nodes[node].set(a.x.grad, 0, of_all + where(nodes[node].get(a.x.value) < top, none, of_top));
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

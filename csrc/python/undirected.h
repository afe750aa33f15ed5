// The edges of a plain graph, as batches hold them: both ways, and sorted by receiver.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace pyhybrid::undirected {

namespace py = pybind11;

struct Edge {
  int64_t ends;    // the receiver in the high half, and the sender in the low one
  int64_t origin;  // its position among the given edges

  Edge(int64_t sender, int64_t receiver, int64_t origin)
      : ends(receiver << 32 | sender), origin(origin) {}
  int32_t sender() const { return static_cast<int32_t>(ends); }
  int32_t receiver() const { return static_cast<int32_t>(ends >> 32); }
};

// Stable, in time linear in the edges and nodes.
template <typename Node>
std::vector<Edge> sorted_by(const std::vector<Edge>& edges, int32_t nodes, Node node) {
  std::vector<int64_t> next(nodes + size_t{1});
  for (const Edge& edge : edges) ++next[node(edge) + 1];
  for (int32_t i = 0; i < nodes; ++i) next[i + 1] += next[i];
  std::vector<Edge> result(edges);
  for (const Edge& edge : edges) result[next[node(edge)]++] = edge;
  return result;
}

// From edge_index [2, E], without its self-loops and with each direction that it lacks: the edges
// [E', 2] as (sender, receiver), the origin of each, and whether any two are parallel.
// None if a node is out of range.
inline py::object both_ways(const py::array_t<int64_t>& edge_index, int32_t nodes) {
  const auto index = edge_index.unchecked<2>();
  if (index.shape(0) != 2 || nodes < 0) throw std::invalid_argument("expected the shape [2, E]");
  const int64_t given = index.shape(1);
  std::vector<Edge> edges;
  edges.reserve(2 * given);
  for (const int way : {0, 1}) {  // The reversed ones come last, with `given` added to the origin.
    for (int64_t i = 0; i < given; ++i) {
      const int64_t sender = index(way, i), receiver = index(1 - way, i);
      if (std::min(sender, receiver) < 0 || std::max(sender, receiver) >= nodes) return py::none();
      if (sender != receiver) edges.emplace_back(sender, receiver, way * given + i);
    }
  }
  edges = sorted_by(edges, nodes, [](const Edge& edge) { return edge.sender(); });
  edges = sorted_by(edges, nodes, [](const Edge& edge) { return edge.receiver(); });

  py::ssize_t kept = 0;
  bool parallel = false;
  for (const Edge& edge : edges) {
    const bool repeated = kept && edges[kept - 1].ends == edge.ends;
    if (repeated && edge.origin >= given && edges[kept - 1].origin < given) continue;
    parallel |= repeated;
    edges[kept++] = edge;
  }
  py::array_t<int32_t> pairs({kept, py::ssize_t{2}});
  py::array_t<int64_t> origins(kept);
  int32_t* pair = pairs.mutable_data();
  int64_t* origin = origins.mutable_data();
  for (py::ssize_t i = 0; i < kept; ++i) {
    *pair++ = edges[i].sender();
    *pair++ = edges[i].receiver();
    *origin++ = edges[i].origin - (edges[i].origin < given ? 0 : given);
  }
  return py::make_tuple(pairs, origins, parallel);
}

}  // namespace pyhybrid::undirected

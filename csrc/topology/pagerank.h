// PageRank, by Chebyshev iteration.
#pragma once

#include "graph/components.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr double kDamping = 0.85;

// The sum of `walk_visits` over a component. Over a graph, it scales the visits to PageRank.
inline double total_walk_visits(const Component& graph) {
  return graph.size() == 1 ? 1 : graph.size() / (1 - kDamping);
}

// Solves visits = 1 + damping A D^-1 visits: one walk starts at each node.
inline std::vector<double> walk_visits(const Component& graph) {
  if (graph.size() == 1) return {1.0};
  constexpr int kSteps = 36;  // each leaves 0.56 of the error, on any graph
  std::vector<double> inverse_degree(graph.size());
  for (int node = 0; node < graph.size(); ++node) inverse_degree[node] = 1.0 / graph.degree(node);
  // The unknowns are visits per link, which start at their mean.
  std::vector<double> current(graph.size(), total_walk_visits(graph) / (2 * graph.links.size()));
  std::vector<double> previous = current;
  double weight = 2;
  for (int step = 0; step < kSteps; ++step) {
    const double relaxation = step == 0 ? 1 : weight;
    for (int node = 0; node < graph.size(); ++node) {
      const double plain = (1 + kDamping * graph.sum_around(node, current)) * inverse_degree[node];
      previous[node] += relaxation * (plain - previous[node]);
    }
    previous.swap(current);
    weight = 1 / (1 - kDamping * kDamping / 4 * weight);
  }
  for (int node = 0; node < graph.size(); ++node) current[node] *= graph.degree(node);
  return current;
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// PageRank, by Chebyshev iteration.
#pragma once

#include "graph/components.h"
#include "topology/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline std::vector<double> walk_visits(const Component& graph) {
  if (graph.size() == 1) return {1.0};
  std::vector<double> inverse_degree(graph.size());
  for (int node = 0; node < graph.size(); ++node) inverse_degree[node] = 1.0 / graph.degree(node);
  const double mean = total_walk_visits(graph.size()) / (2 * graph.links.size());
  std::vector<double> current(graph.size(), mean), previous = current;
  for (WalkIteration iteration; !iteration.done(); iteration.advance()) {
    for (int node = 0; node < graph.size(); ++node) {
      previous[node] =
          iteration.next(previous[node], graph.sum_around(node, current), inverse_degree[node]);
    }
    previous.swap(current);
  }
  for (int node = 0; node < graph.size(); ++node) current[node] *= graph.degree(node);
  return current;
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

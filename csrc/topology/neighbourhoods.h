// Measures of local density: common neighbours and core numbers.
#pragma once

#include "graph/components.h"
#include "topology/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Of the two ends of each link.
inline std::vector<CommonNeighbours> common_neighbours(const Component& graph) {
  std::vector<CommonNeighbours> terms(graph.size()), marked(graph.size());
  std::vector<CommonNeighbours> common(graph.links.size());
  for (int node = 0; node < graph.size(); ++node) {
    terms[node] = CommonNeighbours::one_of_degree(graph.degree(node));
  }
  for (size_t link = 0; link < common.size();) {
    const int low = graph.links[link].low;
    for (const int neighbour : graph.neighbours(low)) marked[neighbour] = terms[neighbour];
    for (; link < common.size() && graph.links[link].low == low; ++link) {
      common[link] = graph.sum_around(graph.links[link].high, marked);
    }
    for (const int neighbour : graph.neighbours(low)) marked[neighbour] = {};
  }
  return common;
}

// Peels off the nodes of degree 0, 1, 2 ... A node's degree stops falling at its core number.
inline std::vector<int> core_numbers(const Component& graph) {
  std::vector<int> degrees(graph.size()), peeled;
  peeled.reserve(graph.size());
  for (int node = 0; node < graph.size(); ++node) degrees[node] = graph.degree(node);
  for (int core = 0; peeled.size() < degrees.size(); ++core) {
    size_t next = peeled.size();
    for (int node = 0; node < graph.size(); ++node) {
      if (degrees[node] == core) peeled.push_back(node);
    }
    for (; next < peeled.size(); ++next) {
      for (const int neighbour : graph.neighbours(peeled[next])) {
        if (degrees[neighbour] > core && --degrees[neighbour] == core) peeled.push_back(neighbour);
      }
    }
  }
  return degrees;
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

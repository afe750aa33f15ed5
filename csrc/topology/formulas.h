// From counts to the topological measures, for the CPU's and the GPU's kernels.
#pragma once

#include <cmath>

#include "topology/topology.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Zero where a graph is too small for the measure, as in networkx.
PYHYBRID_SHARED double ratio(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : 0;
}

// From a node to the others of its component.
struct Distances {
  double sum = 0, inverse_sum = 0;
  int largest = 0;
};

// `ordered_pairs` counts pairs of other nodes, each by its share of paths through this one.
PYHYBRID_SHARED void write_path_columns(float* node, Distances distances, double ordered_pairs,
                                        double component_size, double graph_size) {
  const double others = component_size - 1;
  node[kCloseness] = ratio(others * others, distances.sum * (graph_size - 1));
  node[kBetweenness] = ratio(ordered_pairs, (graph_size - 1) * (graph_size - 2));
  node[kHarmonicCentrality] = distances.inverse_sum;
  node[kEccentricity] = distances.largest;
}

// An edge's betweenness, for each unordered pair whose paths all cross it.
PYHYBRID_SHARED double betweenness_per_pair(double graph_size) {
  return ratio(2, graph_size * (graph_size - 1));
}

struct CommonNeighbours {
  double count = 0, adamic_adar = 0;

  PYHYBRID_SHARED static CommonNeighbours one_of_degree(double degree) {
    return degree > 1 ? CommonNeighbours{1, 1 / std::log(degree)} : CommonNeighbours{};
  }

  PYHYBRID_SHARED void operator+=(const CommonNeighbours& other) {
    count += other.count;
    adamic_adar += other.adamic_adar;
  }
};

// `linked_pairs` counts the ordered pairs of neighbours that are linked themselves.
PYHYBRID_SHARED void write_local_node_columns(float* node, double degree, double linked_pairs,
                                              int core) {
  node[kDegree] = degree;
  node[kClustering] = ratio(linked_pairs, degree * (degree - 1));
  node[kCoreNumber] = core;
}

PYHYBRID_SHARED void write_local_edge_columns(float* edge, double degree, double other_degree,
                                              CommonNeighbours common) {
  edge[kJaccard] = common.count / (degree + other_degree - common.count);
  edge[kAdamicAdar] = common.adamic_adar;
  edge[kPreferentialAttachment] = degree * other_degree;
}

// PageRank is in proportion to the solution of visits = 1 + damping A D^-1 visits, in which one
// walk starts at each node.
inline constexpr double kDamping = 0.85;

// The sum of those visits over a component.
PYHYBRID_SHARED double total_walk_visits(int component_size) {
  return component_size == 1 ? 1 : component_size / (1 - kDamping);
}

// Chebyshev iteration for the visits per link, which should start at their mean.
class WalkIteration {
 public:
  PYHYBRID_SHARED bool done() const { return step_ == kSteps; }
  PYHYBRID_SHARED void advance() { ++step_, weight_ = 1 / (1 - kDamping * kDamping / 4 * weight_); }

  // A node's next value, from its last but one and the sum of its neighbours' last.
  PYHYBRID_SHARED double next(double previous, double around, double inverse_degree) const {
    const double plain = (1 + kDamping * around) * inverse_degree;
    return previous + (step_ == 0 ? 1 : weight_) * (plain - previous);
  }

 private:
  static constexpr int kSteps = 36;  // each leaves 0.56 of the error, on any graph
  int step_ = 0;
  double weight_ = 2;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The leading eigenvector of the adjacency matrix, by Lanczos's method.
//
// It starts from all ones, as networkx's power iteration does. So where distant parts of a graph
// tie to rounding error, they still get the same values, whatever the order of the nodes.
#pragma once

#include <stdexcept>

#include "graph/components.h"
#include "graph/vectors.h"
#include "topology/lanczos.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// The basis is not kept orthogonal: that only repeats eigenvalues in T once they have converged.
class LanczosBasis {
 public:
  explicit LanczosBasis(const Component& graph)
      : graph_(graph),
        previous_(graph.size()),
        current_(graph.size(), 1 / std::sqrt(graph.size())) {}

  const double* current() const { return current_.data(); }

  // Not inlined, so that a second run rounds exactly as the first did.
  __attribute__((noinline)) LanczosRow advance() {
    const int size = graph_.size();
    double diagonal = 0;
    for (int node = 0; node < size; ++node) {
      previous_[node] = graph_.sum_around(node, current_) - to_next_ * previous_[node];
      diagonal += previous_[node] * current_[node];
    }
    add_scaled(previous_.data(), -diagonal, current_.data(), size);
    to_next_ = normalise(previous_.data(), size);
    previous_.swap(current_);
    return {diagonal, to_next_};
  }

 private:
  const Component& graph_;
  std::vector<double> previous_, current_;
  double to_next_ = 0;
};

// The leading eigenvector in the Lanczos basis.
inline std::vector<double> converged_weights(const Component& graph) {
  LanczosBasis basis(graph);
  LanczosProgress progress(graph.size());
  std::vector<LanczosRow> rows;
  rows.reserve(LanczosProgress::kFirstCheck);
  std::vector<double> inverse_pivots;
  for (int steps = 1; steps <= max_lanczos_steps(graph.size()); ++steps) {
    rows.push_back(basis.advance());
    if (!progress.worth_checking(steps, rows.back())) continue;
    inverse_pivots.resize(steps);
    const ShiftedFactors factors(rows.data(), steps, inverse_pivots.data());
    if (const int enough = factors.converged_steps(progress.tolerance())) {
      std::vector<double> weights(enough);
      factors.leading_vector(enough, weights.data());
      return weights;
    }
  }
  throw std::runtime_error(not_converged());
}

// Of unit length.
inline std::vector<double> eigenvector_centrality(const Component& graph) {
  if (graph.size() == 1) return {1.0};
  // The basis is made again rather than stored: a chain needs as many vectors as it has nodes.
  LanczosBasis basis(graph);
  std::vector<double> centrality(graph.size());
  for (const double weight : converged_weights(graph)) {
    add_scaled(centrality.data(), weight, basis.current(), graph.size());
    basis.advance();
  }
  normalise(centrality.data(), graph.size());
  for (double& value : centrality) value = std::abs(value);  // rounding error far from the peak
  return centrality;
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

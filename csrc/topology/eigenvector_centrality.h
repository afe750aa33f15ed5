// The leading eigenvector of the adjacency matrix, by Lanczos's method.
//
// It starts from all ones, as networkx's power iteration does. So where distant parts of a graph
// tie to rounding error, they still get the same values, whatever the order of the nodes.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "graph/components.h"
#include "graph/vectors.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// A row of the tridiagonal matrix T that the adjacency matrix becomes in the Lanczos basis.
struct LanczosRow {
  double diagonal, to_next;
};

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

// The inverse pivots of shift - T, for a shift just above T's largest eigenvalue.
inline std::vector<double> factor_above_spectrum(const std::vector<LanczosRow>& rows) {
  double shift = 0, to_previous = 0;
  for (const auto [diagonal, to_next] : rows) {
    shift = std::max(shift, to_previous + diagonal + to_next);
    to_previous = to_next;
  }
  const double margin = 1e-14 * shift;
  shift += margin;
  std::vector<double> inverse_pivots(rows.size());
  // Ostrowski's iteration. The step, (sum of (shift - eigenvalue)^-2)^-1/2, never overshoots.
  while (true) {
    double coupling = 0, slope = 0, curvature = 0, inverse_squares = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      const double inverse = inverse_pivots[row] = 1 / (shift - rows[row].diagonal - coupling);
      // The pivot's first and second derivatives by the shift, over the pivot.
      curvature = coupling * (curvature - 2 * slope * slope) * inverse;
      slope = (1 + coupling * slope) * inverse;
      inverse_squares += slope * slope - curvature;
      coupling = rows[row].to_next * rows[row].to_next * inverse;
    }
    const double step = 1 / std::sqrt(inverse_squares);
    if (!(step > 2 * margin)) return inverse_pivots;
    shift -= step - margin;
  }
}

// The part of the start vector in T's leading eigenspace, by inverse iteration.
inline std::vector<double> leading_weights(const std::vector<LanczosRow>& rows) {
  const std::vector<double> inverse_pivots = factor_above_spectrum(rows);
  const int size = static_cast<int>(rows.size());
  std::vector<double> weights(size);
  weights.at(0) = 1;
  for (int round = 0; round < 3; ++round) {
    double carry = 0;
    for (int row = 0; row < size; ++row) {
      weights[row] = (weights[row] + carry) * inverse_pivots[row];
      carry = rows[row].to_next * weights[row];
    }
    for (int row = size - 2; row >= 0; --row) {
      weights[row] += rows[row].to_next * inverse_pivots[row] * weights[row + 1];
    }
    normalise(weights.data(), size);
  }
  return weights;
}

// How many weights it takes to bring the residual within `tolerance`, or 0 if all are too few.
// Later ones must be dropped: they belong to copies of the eigenvector grown from rounding error.
inline size_t converged_length(const std::vector<LanczosRow>& rows,
                               const std::vector<double>& weights, double tolerance) {
  double length_squared = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    const double next = row + 1 < rows.size() ? weights[row + 1] : 0;
    const double residual = rows[row].to_next * (std::abs(weights[row]) + std::abs(next));
    length_squared += weights[row] * weights[row];
    if (residual * residual < tolerance * tolerance * length_squared) return row + 1;
  }
  return 0;
}

inline std::vector<double> converged_weights(const Component& graph) {
  constexpr double kResidual = 1e-13;  // relative to the mean degree, a bound on the eigenvalue
  LanczosBasis basis(graph);
  std::vector<LanczosRow> rows;
  int next_check = std::min(graph.size() + 2, 28);
  for (int steps = 1; steps < 1000 + 100 * graph.size(); ++steps) {
    rows.push_back(basis.advance());
    const double tolerance = kResidual * rows.front().diagonal;
    if (steps < next_check && rows.back().to_next > tolerance) continue;
    std::vector<double> weights = leading_weights(rows);
    weights.resize(converged_length(rows, weights, tolerance));
    if (!weights.empty()) return weights;
    next_check = steps + 4 + steps / 8;
  }
  throw std::runtime_error("the eigenvector centrality of a graph did not converge");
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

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

// The LDL factors of shift - T, for a shift just above T's largest eigenvalue. Their leading rows
// are the factors for fewer Lanczos steps.
class ShiftedFactors {
 public:
  explicit ShiftedFactors(const std::vector<LanczosRow>& rows)
      : rows_(rows), inverse_pivots_(rows.size()) {
    double shift = 0, to_previous = 0;
    for (const auto [diagonal, to_next] : rows) {
      shift = std::max(shift, to_previous + diagonal + to_next);
      to_previous = to_next;
    }
    margin_ = 1e-14 * shift;
    shift += margin_;
    for (double step; (step = factor(shift)) > 2 * margin_;) shift -= step - margin_;
  }

  // The fewest steps that leave a residual within `tolerance`, or 0 if all are too few. Any more
  // would let in a near twin of the eigenvector, grown from rounding error.
  int converged_steps(double tolerance) const {
    // Of the solution x of (shift - T) x = e1, whose squared length is about x[0] / margin.
    double residual = 1, first_entry = 0;
    for (size_t row = 0; row < rows_.size(); ++row) {
      first_entry += residual * residual * inverse_pivots_[row];
      residual *= rows_[row].to_next * inverse_pivots_[row];
      if (residual * residual * margin_ < tolerance * tolerance * first_entry) return row + 1;
    }
    return 0;
  }

  // The leading eigenvector of T after `steps` steps, by inverse iteration. Not of unit length.
  std::vector<double> leading_vector(int steps) const {
    std::vector<double> weights(steps);
    weights.at(0) = 1;
    for (int round = 0; round < 2; ++round) {
      double carry = 0;
      for (int row = 0; row < steps; ++row) {
        weights[row] = (weights[row] + carry) * inverse_pivots_[row];
        carry = rows_[row].to_next * weights[row];
      }
      for (int row = steps - 2; row >= 0; --row) {
        weights[row] += rows_[row].to_next * inverse_pivots_[row] * weights[row + 1];
      }
    }
    return weights;
  }

 private:
  // Returns Ostrowski's step towards the largest eigenvalue, which never overshoots:
  // the sum of (shift - eigenvalue)^-2, to the power -1/2.
  double factor(double shift) {
    double coupling = 0, slope = 0, curvature = 0, inverse_squares = 0;
    for (size_t row = 0; row < rows_.size(); ++row) {
      const double inverse = 1 / (shift - rows_[row].diagonal - coupling);
      // The pivot's first and second derivatives by the shift, over the pivot.
      curvature = coupling * (curvature - 2 * slope * slope) * inverse;
      slope = (1 + coupling * slope) * inverse;
      inverse_squares += slope * slope - curvature;
      coupling = rows_[row].to_next * rows_[row].to_next * inverse;
      inverse_pivots_[row] = inverse;
    }
    return 1 / std::sqrt(inverse_squares);
  }

  const std::vector<LanczosRow>& rows_;
  std::vector<double> inverse_pivots_;
  double margin_;
};

// The leading eigenvector in the Lanczos basis.
inline std::vector<double> converged_weights(const Component& graph) {
  constexpr double kResidual = 1e-13;  // relative to the mean degree, a bound on the eigenvalue
  LanczosBasis basis(graph);
  std::vector<LanczosRow> rows;
  int next_check = std::min(graph.size(), 32);  // enough for most molecules
  rows.reserve(next_check);
  for (int steps = 1; steps < 1000 + 100 * graph.size(); ++steps) {
    rows.push_back(basis.advance());
    const double tolerance = kResidual * rows.front().diagonal;
    if (steps < next_check && rows.back().to_next > tolerance) continue;
    const ShiftedFactors factors(rows);
    if (const int enough = factors.converged_steps(tolerance))
      return factors.leading_vector(enough);
    next_check = steps + 3 + steps / 8;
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

// The tridiagonal side of Lanczos's method for eigenvector centrality, on the CPU and on a GPU.
#pragma once

#include <cmath>

#include "common/isa.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// A row of the tridiagonal matrix T that the adjacency matrix becomes in the Lanczos basis.
struct LanczosRow {
  double diagonal, to_next;
};

constexpr int max_lanczos_steps(int nodes) { return 1000 + 100 * nodes; }

constexpr const char* not_converged() {
  return "the eigenvector centrality of a graph did not converge";
}

// Says after which steps to look for convergence.
class LanczosProgress {
 public:
  static constexpr int kFirstCheck = 32;  // enough for most molecules

  PYHYBRID_SHARED explicit LanczosProgress(int nodes)
      : next_check_(nodes < kFirstCheck ? nodes : kFirstCheck) {}

  // Call this after every step, with the row that it gave.
  PYHYBRID_SHARED bool worth_checking(int steps, LanczosRow row) {
    constexpr double kResidual = 1e-13;  // relative to the mean degree, a bound on the eigenvalue
    if (steps == 1) tolerance_ = kResidual * row.diagonal;
    if (steps < next_check_ && row.to_next > tolerance_) return false;
    next_check_ = steps + 3 + steps / 8;
    return true;
  }

  PYHYBRID_SHARED double tolerance() const { return tolerance_; }

 private:
  int next_check_;
  double tolerance_ = 0;
};

// The LDL factors of shift - T, for a shift just above T's largest eigenvalue. Their leading rows
// are the factors for fewer Lanczos steps.
class ShiftedFactors {
 public:
  PYHYBRID_SHARED ShiftedFactors(const LanczosRow* rows, int count, double* inverse_pivots)
      : rows_(rows), count_(count), inverse_pivots_(inverse_pivots) {
    double shift = 0, to_previous = 0;
    for (int row = 0; row < count; ++row) {
      const double bound = to_previous + rows[row].diagonal + rows[row].to_next;
      if (bound > shift) shift = bound;
      to_previous = rows[row].to_next;
    }
    margin_ = 1e-14 * shift;
    shift += margin_;
    for (double step; (step = factor(shift)) > 2 * margin_;) shift -= step - margin_;
  }

  // The fewest steps that leave a residual within `tolerance`, or 0 if all are too few. Any more
  // would let in a near twin of the eigenvector, grown from rounding error.
  PYHYBRID_SHARED int converged_steps(double tolerance) const {
    // Of the solution x of (shift - T) x = e1, whose squared length is about x[0] / margin.
    double residual = 1, first_entry = 0;
    for (int row = 0; row < count_; ++row) {
      first_entry += residual * residual * inverse_pivots_[row];
      residual *= rows_[row].to_next * inverse_pivots_[row];
      if (residual * residual * margin_ < tolerance * tolerance * first_entry) return row + 1;
    }
    return 0;
  }

  // The leading eigenvector of T after `steps` steps, by inverse iteration. Not of unit length.
  PYHYBRID_SHARED void leading_vector(int steps, double* weights) const {
    for (int row = 0; row < steps; ++row) weights[row] = row == 0;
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
  }

 private:
  // Returns Ostrowski's step towards the largest eigenvalue, which never overshoots:
  // the sum of (shift - eigenvalue)^-2, to the power -1/2.
  PYHYBRID_SHARED double factor(double shift) {
    double coupling = 0, slope = 0, curvature = 0, inverse_squares = 0;
    for (int row = 0; row < count_; ++row) {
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

  const LanczosRow* rows_;
  int count_;
  double* inverse_pivots_;
  double margin_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The low modes of a large component, by Chebyshev-filtered subspace iteration.
//
// A block of random vectors finds every copy of a repeated eigenvalue that it has room for, which
// a single Lanczos vector does not. The block doubles when it fills up or is slow to converge.
#pragma once

#include <optional>
#include <random>

#include "laplacian/modes.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

class Subspace {
 public:
  explicit Subspace(const Component& graph)
      : graph_(graph),
        size_(graph.size()),
        scales_(inverse_root_degrees(graph)),
        zero_mode_(size_) {
    for (int node = 0; node < size_; ++node) zero_mode_[node] = 1 / scales_[node];
    normalise(zero_mode_.data(), size_);
  }

  const std::vector<double>& values() const { return values_; }

  // Adds random vectors. `width` is a multiple of a strip's.
  void widen(int width) {
    width_ = width;
    degree_ = 0;
    std::uniform_real_distribution<double> uniform(-1, 1);
    while (std::ssize(basis_) < width * size_) basis_.push_back(uniform(random_));
    project();
  }

  // Damps the modes above the block against the `wanted` ones. Returns the multiply-adds spent.
  double refine(int wanted) {
    // The lowest value may be far too high at first, so the degree starts from what is safe for
    // any spectrum and at most doubles.
    const int trial = std::max(safe_degree(0, values_.back()), 2 * degree_);
    // The floor keeps a gain on an eigenvalue whose repeats fill the block.
    const double highest = values_[wanted - 1];
    const double cut = std::max(values_.back(), highest + (2 - highest) * std::pow(4.0 / trial, 2));
    degree_ = std::min(trial, safe_degree(values_.front(), cut));
    basis_ = chebyshev(degree_, (2 + cut) / 2, (2 - cut) / 2);
    project();
    return 1.0 * degree_ * width_ * (2 * graph_.links.size() + size_);
  }

  bool converged(int count) const {
    constexpr double kResidual = 1e-12;
    std::vector<double> residuals = chebyshev(1, 0, 1);
    for (int mode = 0; mode < count; ++mode) {
      double* residual = &residuals[mode * size_];
      add_scaled(residual, -values_[mode], &basis_[mode * size_], size_);
      if (!(dot(residual, residual, size_) < kResidual * kResidual)) return false;
    }
    return true;
  }

  Modes lowest(int count) const {
    return {{values_.begin(), values_.begin() + count},
            {basis_.begin(), basis_.begin() + count * size_}};
  }

 private:
  // Of a filter that damps [cut, 2]. A higher one would drown the other modes in the lowest.
  static int safe_degree(double lowest, double cut) {
    constexpr double kLargestGain = 1e10;
    return std::ceil(std::acosh(kLargestGain) / std::acosh(1 + 2 * (cut - lowest) / (2 - cut)));
  }

  // The basis times the Chebyshev polynomial of (L - centre) / radius; by (1, 0, 1), times L.
  // The recurrence runs on D^-1/2 x, where a row of L is the node less its neighbours' mean.
  std::vector<double> chebyshev(int degree, double centre, double radius) const {
    std::vector<double> result(basis_.size());
    std::vector<Strip> current(size_), previous;
    for (int first = 0; first < width_; first += Strip::kWidth) {
      previous.assign(size_, {});
      for (int lane = 0; lane < Strip::kWidth; ++lane) {
        const double* vector = &basis_[(first + lane) * size_];
        for (int node = 0; node < size_; ++node)
          current[node].set(lane, vector[node] * scales_[node]);
      }
      for (int step = 0; step < degree; ++step) {
        const double factor = (step == 0 ? 1 : 2) / radius;
        Strip weighted_sum{};
        for (int node = 0; node < size_; ++node) {
          const double neighbours = graph_.degree(node);
          previous[node] = factor * (1 - centre) * current[node] + -1.0 * previous[node] +
                           -factor / neighbours * graph_.sum_around(node, current);
          weighted_sum += neighbours * previous[node];
        }
        // The zero mode, here a constant, would grow fastest of all out of rounding error.
        const Strip offset = -0.5 / graph_.links.size() * weighted_sum;
        for (Strip& entries : previous) entries += offset;
        previous.swap(current);
      }
      for (int lane = 0; lane < Strip::kWidth; ++lane) {
        double* vector = &result[(first + lane) * size_];
        for (int node = 0; node < size_; ++node)
          vector[node] = current[node].get(lane) / scales_[node];
      }
    }
    return result;
  }

  // Gram-Schmidt, twice over because filtered vectors are nearly parallel.
  void orthonormalise() {
    for (int mode = 0; mode < width_; ++mode) {
      double* vector = &basis_[mode * size_];
      const auto remove = [&](const double* unit) {
        add_scaled(vector, -dot(vector, unit, size_), unit, size_);
      };
      for (int pass = 0; pass < 2; ++pass) {
        remove(zero_mode_.data());
        for (int earlier = 0; earlier < mode; ++earlier) remove(&basis_[earlier * size_]);
      }
      normalise(vector, size_);
    }
  }

  // Rayleigh-Ritz: turns the basis into the best eigenvectors that it spans.
  void project() {
    orthonormalise();
    const std::vector<double> images = chebyshev(1, 0, 1);
    const SymmetricEigen eigen(width_, [&](Matrix<double> projected) {
      for (int row = 0; row < width_; ++row) {
        for (int column = 0; column <= row; ++column) {
          projected[row][column] = projected[column][row] =
              dot(&basis_[row * size_], &images[column * size_], size_);
        }
      }
    });
    values_ = eigen.values();
    const std::vector<double> weights = eigen.vectors(0, width_);
    std::vector<double> turned(basis_.size());
    for (int mode = 0; mode < width_; ++mode) {
      for (int old = 0; old < width_; ++old) {
        add_scaled(&turned[mode * size_], weights[mode * width_ + old], &basis_[old * size_],
                   size_);
      }
    }
    basis_.swap(turned);
  }

  const Component& graph_;
  Index size_;
  int width_ = 0, degree_ = 0;
  std::vector<double> scales_, zero_mode_, basis_, values_;
  std::mt19937_64 random_;  // with its default seed, so that results repeat
};

// Empty where the dense method is the cheaper: in small graphs, and for very many modes.
inline std::optional<Modes> sparse_modes(const Component& graph, ModeRequest request) {
  constexpr int kNodesPerVector = 10, kSpareVectors = 4, kRoundsPerWidth = 20;
  int width = (request.count * 5 / 4 / Strip::kWidth + 2) * Strip::kWidth;
  const auto fits = [&] { return width * kNodesPerVector <= graph.size(); };
  if (!fits()) return std::nullopt;
  double budget = std::pow(graph.size(), 3);
  for (Subspace subspace(graph); fits(); width *= 2) {
    subspace.widen(width);
    for (int round = 0; round < kRoundsPerWidth; ++round) {
      const int wanted = request.taken_from(subspace.values().data(), subspace.values().size());
      if (wanted + kSpareVectors > width) break;
      if (round > 0 && subspace.converged(wanted)) return subspace.lowest(wanted);
      if (budget < 0) return std::nullopt;
      budget -= subspace.refine(wanted);
    }
  }
  return std::nullopt;
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The low modes of a component's Laplacian I - D^-1/2 A D^-1/2, and the dense way to find them.
#pragma once

#include "graph/components.h"
#include "laplacian/symmetric_eigen.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Eigenvalues this close count as one: below it, rounding error shows in their vectors.
inline constexpr double kSameEigenvalue = 1e-9;

// Where the repeats of values[index] end, among rising values.
inline int eigenspace_end(std::span<const double> values, int index) {
  const int size = static_cast<int>(values.size());
  while (index + 1 < size && values[index + 1] - values[index] <= kSameEigenvalue) ++index;
  return index + 1;
}

struct ModeRequest {
  int count;
  bool whole_eigenspaces;  // go on past `count` while the last eigenvalue repeats

  // How many of these rising non-zero eigenvalues it takes.
  int taken_from(std::span<const double> values) const {
    const int taken = std::min(count, static_cast<int>(values.size()));
    return whole_eigenspaces && taken > 0 ? eigenspace_end(values, taken - 1) : taken;
  }
};

// Rising non-zero eigenvalues, and their unit vectors one after the other.
struct Modes {
  std::vector<double> values, vectors;
};

inline std::vector<double> inverse_root_degrees(const Component& graph) {
  std::vector<double> scales(graph.size());
  for (int node = 0; node < graph.size(); ++node) scales[node] = 1 / std::sqrt(graph.degree(node));
  return scales;
}

inline Modes dense_modes(const Component& graph, ModeRequest request) {
  const std::vector<double> scales = inverse_root_degrees(graph);
  const SymmetricEigen eigen(graph.size(), [&](Matrix<double> laplacian) {
    for (int node = 0; node < graph.size(); ++node) laplacian[node][node] = 1;
    for (const auto [low, high] : graph.links) {
      laplacian[low][high] = laplacian[high][low] = -scales[low] * scales[high];
    }
  });
  std::vector<double> values = eigen.values();
  values.erase(values.begin());  // the zero mode
  const int count = request.taken_from(values);
  values.resize(count);
  return {std::move(values), eigen.vectors(1, count)};
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

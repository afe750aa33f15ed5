// The low modes of a component's Laplacian I - D^-1/2 A D^-1/2, and the dense way to find them.
#pragma once

#include "graph/components.h"
#include "laplacian/symmetric_eigen.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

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
  const int count = request.taken_from(values.data(), values.size());
  values.resize(count);
  return {std::move(values), eigen.vectors(1, count)};
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

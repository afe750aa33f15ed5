// What the CPU's and the GPU's eigensolvers have in common.
#pragma once

#include <cmath>
#include <limits>

#include "common/isa.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Eigenvalues this close count as one: below it, rounding error shows in their vectors.
inline constexpr double kSameEigenvalue = 1e-9;

// Where the repeats of values[index] end, among `size` rising values.
PYHYBRID_SHARED int eigenspace_end(const double* values, int size, int index) {
  while (index + 1 < size && values[index + 1] - values[index] <= kSameEigenvalue) ++index;
  return index + 1;
}

struct ModeRequest {
  int count;
  bool whole_eigenspaces;  // go on past `count` while the last eigenvalue repeats

  // How many of these rising non-zero eigenvalues it takes.
  PYHYBRID_SHARED int taken_from(const double* values, int size) const {
    const int taken = count < size ? count : size;
    return whole_eigenspaces && taken > 0 ? eigenspace_end(values, size, taken - 1) : taken;
  }
};

// The reflection I - scale u u^T, which leaves only `coupling` of a row left of the diagonal. There
// u is that row, with `last` in place of its last entry.
struct Householder {
  double coupling, last, scale;
};

// From the row's last entry, and the squares of the `rest`, in a matrix of `size` rows. The scale
// is zero if the rest is only rounding error, which makes stars and cliques cheap.
PYHYBRID_SHARED Householder householder(double rest, double last, int size) {
  const double noise = kEpsilon * size;
  if (rest <= noise * noise) return {last, last, 0};
  const double length = std::copysign(std::sqrt(rest + last * last), last);
  return {-length, last + length, 1 / (length * (last + length))};
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

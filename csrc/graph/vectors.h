// Arithmetic on the double-precision vectors of graph algorithms.
#pragma once

#include "common/simd.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline double dot(const double* a, const double* b, Index count) {
  DoubleVec sum{};
  for_vectors<double>(count, [&](Index at, Index lanes) PYHYBRID_INLINE {
    sum += load(a + at, lanes) * load(b + at, lanes);
  });
  return lane_sum(sum);
}

inline void add_scaled(double* target, double factor, const double* source, Index count) {
  for (Index at = 0; at < count; ++at) target[at] += factor * source[at];
}

// Scales a vector to unit length, unless it is zero, and returns the length that it had.
inline double normalise(double* vector, Index count) {
  const double length = std::sqrt(dot(vector, vector, count));
  const double factor = length > 0 ? 1 / length : 0;
  for (Index at = 0; at < count; ++at) vector[at] *= factor;
  return length;
}

// A node's values in several problems that are solved side by side, one to a lane. `Part` is a
// vector or a scalar; a pack of a few keeps as many independent sums in flight.
template <class Part, int kParts>
struct Pack {
  Part parts[kParts];

  PYHYBRID_INLINE Pack& operator+=(const Pack& other) {
    for (int part = 0; part < kParts; ++part) parts[part] += other.parts[part];
    return *this;
  }
  PYHYBRID_INLINE friend Pack operator+(Pack a, const Pack& b) { return a += b; }
  PYHYBRID_INLINE friend Pack operator*(double factor, Pack pack) {
    for (int part = 0; part < kParts; ++part) pack.parts[part] *= factor;
    return pack;
  }

  static constexpr int kPartLanes = std::is_arithmetic_v<Part> ? 1 : kLanes<double>;
  static constexpr int kWidth = kParts * kPartLanes;

  double get(int lane) const { return parts[lane / kPartLanes][lane % kPartLanes]; }
  void set(int lane, double value) {
    if constexpr (kPartLanes == 1) {
      parts[lane] = value;
    } else {
      parts[lane / kPartLanes][lane % kPartLanes] = value;
    }
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

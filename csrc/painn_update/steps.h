// The kernels, for both devices.
#pragma once

#include "common/channels.h"
#include "painn_update/painn_update.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// The parts of a row of `mixed`.
enum Image { kU, kV };
constexpr Index part_of(Image image, int axis) { return 2 * axis + image; }

template <class T>
PYHYBRID_SHARED Vec<T> dot_with_v(Input<T> mixed, Channels<T> at, Image other) {
  Vec<T> sum{};
  for (int axis = 0; axis < 3; ++axis)
    sum += at.get(mixed, part_of(kV, axis)) * at.get(mixed, part_of(other, axis));
  return sum;
}

template <class T>
PYHYBRID_SHARED Vec<T> length_of_v(Input<T> mixed, Channels<T> at) {
  return vsqrt(dot_with_v(mixed, at, kV) + Real<T>(1e-8));
}

template <class T>
struct LengthsForward {
  PYHYBRID_SHARED static void at(const UpdateArguments<T>& a, Channels<T> at) {
    at.set(a.out.value, 0, at.get(a.scalars.value));
    at.set(a.out.value, 1, length_of_v(a.mixed.value, at));
  }
};

template <class T>
struct LengthsBackward {
  PYHYBRID_SHARED static void at(const UpdateArguments<T>& a, Channels<T> at) {
    const Vec<T> slope = at.get(a.out.grad, 1) * (Real<T>(1) / length_of_v(a.mixed.value, at));
    at.set(a.scalars.grad, 0, at.get(a.out.grad));
    for (int axis = 0; axis < 3; ++axis) {
      at.set(a.mixed.grad, part_of(kU, axis), Vec<T>{});
      at.set(a.mixed.grad, part_of(kV, axis), slope * at.get(a.mixed.value, part_of(kV, axis)));
    }
  }
};

template <class T>
struct GatesForward {
  PYHYBRID_SHARED static void at(const UpdateArguments<T>& a, Channels<T> at) {
    const Input<T> gates = a.scalars.value, mixed = a.mixed.value;
    at.set(a.out.value, 0, at.get(gates, 0) + at.get(gates, 1) * dot_with_v(mixed, at, kU));
    for (int axis = 0; axis < 3; ++axis)
      at.set(a.out.value, 1 + axis, at.get(gates, 2) * at.get(mixed, part_of(kU, axis)));
  }
};

template <class T>
struct GatesBackward {
  PYHYBRID_SHARED static void at(const UpdateArguments<T>& a, Channels<T> at) {
    const Input<T> gates = a.scalars.value, mixed = a.mixed.value;
    const Vec<T> of_scalar = at.get(a.out.grad), of_dot = of_scalar * at.get(gates, 1);
    Vec<T> of_gate{};
    for (int axis = 0; axis < 3; ++axis) {
      const Index u = part_of(kU, axis), v = part_of(kV, axis);
      const Vec<T> of_vector = at.get(a.out.grad, 1 + axis);
      of_gate += of_vector * at.get(mixed, u);
      at.set(a.mixed.grad, u, of_dot * at.get(mixed, v) + of_vector * at.get(gates, 2));
      at.set(a.mixed.grad, v, of_dot * at.get(mixed, u));
    }
    at.set(a.scalars.grad, 0, of_scalar);
    at.set(a.scalars.grad, 1, of_scalar * dot_with_v(mixed, at, kU));
    at.set(a.scalars.grad, 2, of_gate);
  }
};

}  // namespace PYHYBRID_ISA

PYHYBRID_CHANNEL_KERNEL(AppendLengths, UpdateArguments, LengthsForward, LengthsBackward);
PYHYBRID_CHANNEL_KERNEL(GateVectors, UpdateArguments, GatesForward, GatesBackward);

}  // namespace pyhybrid

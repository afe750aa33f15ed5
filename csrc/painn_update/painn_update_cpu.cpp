#include "common/dual.h"
#include "common/parallel.h"
#include "painn_update/painn_update.h"

namespace pyhybrid {
namespace {

// One vector of channels of one node, in matrices whose rows are parts of `width` values.
template <class T>
struct Channels {
  Index node, width, offset, count;

  Vec<T> get(Input<T> matrix, Index part) const {
    return load(matrix[node] + part * width + offset, count);
  }
  void set(Matrix<T> matrix, Index part, Vec<T> value) const {
    if (matrix) store(matrix[node] + part * width + offset, value, count);
  }
};

constexpr Index u(int axis) { return 2 * axis; }
constexpr Index v(int axis) { return 2 * axis + 1; }

// Calls body(arguments, channels). The arguments are a copy, which stores cannot alias.
template <class T, class Body>
void for_channels(const UpdateArguments<T>& shared, Body body) {
  Partition::even(shared.mixed.value.rows, 32 * shared.width)
      .run([&](Index, Index begin, Index end) {
        const UpdateArguments<T> a = shared;
        for (Index node = begin; node < end; ++node) {
          for_vectors<T>(a.width, [&](Index c, Index n) PYHYBRID_INLINE {
            body(a, Channels<T>{node, a.width, c, n});
          });
        }
      });
}

template <class T>
PYHYBRID_INLINE inline Vec<T> dot(Input<T> mixed, Channels<T> at, Index (*other)(int)) {
  Vec<T> sum{};
  for (int axis = 0; axis < 3; ++axis) sum += at.get(mixed, v(axis)) * at.get(mixed, other(axis));
  return sum;
}

template <class T>
PYHYBRID_INLINE inline Vec<T> length(Input<T> mixed, Channels<T> at) {
  return vsqrt(dot(mixed, at, v) + Real<T>(1e-8));
}

}  // namespace

template <Isa isa, class T>
void AppendLengths<isa, T>::forward(const UpdateArguments<T>& arguments) {
  for_channels(arguments, [](const UpdateArguments<T>& a, Channels<T> at) PYHYBRID_INLINE {
    at.set(a.out.value, 0, at.get(a.scalars.value, 0));
    at.set(a.out.value, 1, length(a.mixed.value, at));
  });
}

template <Isa isa, class T>
void AppendLengths<isa, T>::backward(const UpdateArguments<T>& arguments) {
  for_channels(arguments, [](const UpdateArguments<T>& a, Channels<T> at) PYHYBRID_INLINE {
    const Vec<T> slope = at.get(a.out.grad, 1) * (Real<T>(1) / length(a.mixed.value, at));
    at.set(a.scalars.grad, 0, at.get(a.out.grad, 0));
    for (int axis = 0; axis < 3; ++axis) {
      at.set(a.mixed.grad, u(axis), Vec<T>{});
      at.set(a.mixed.grad, v(axis), slope * at.get(a.mixed.value, v(axis)));
    }
  });
}

template <Isa isa, class T>
void GateVectors<isa, T>::forward(const UpdateArguments<T>& arguments) {
  for_channels(arguments, [](const UpdateArguments<T>& a, Channels<T> at) PYHYBRID_INLINE {
    const Input<T> gates = a.scalars.value;
    at.set(a.out.value, 0, at.get(gates, 0) + at.get(gates, 1) * dot(a.mixed.value, at, u));
    for (int axis = 0; axis < 3; ++axis) {
      at.set(a.out.value, 1 + axis, at.get(gates, 2) * at.get(a.mixed.value, u(axis)));
    }
  });
}

template <Isa isa, class T>
void GateVectors<isa, T>::backward(const UpdateArguments<T>& arguments) {
  for_channels(arguments, [](const UpdateArguments<T>& a, Channels<T> at) PYHYBRID_INLINE {
    const Input<T> gates = a.scalars.value, mixed = a.mixed.value;
    const Vec<T> of_scalar = at.get(a.out.grad, 0), of_dot = of_scalar * at.get(gates, 1);
    Vec<T> of_gate{};
    for (int axis = 0; axis < 3; ++axis) {
      const Vec<T> of_vector = at.get(a.out.grad, 1 + axis);
      of_gate += of_vector * at.get(mixed, u(axis));
      at.set(a.mixed.grad, u(axis), of_dot * at.get(mixed, v(axis)) + of_vector * at.get(gates, 2));
      at.set(a.mixed.grad, v(axis), of_dot * at.get(mixed, u(axis)));
    }
    at.set(a.scalars.grad, 0, of_scalar);
    at.set(a.scalars.grad, 1, of_scalar * dot(mixed, at, u));
    at.set(a.scalars.grad, 2, of_gate);
  });
}

PYHYBRID_INSTANTIATE(AppendLengths);
PYHYBRID_INSTANTIATE(GateVectors);

}  // namespace pyhybrid

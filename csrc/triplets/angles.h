// What the kernels of both devices know of the angle between two edges.
#pragma once

#include "common/arithmetic.h"
#include "triplets/triplets.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// P_l(cosine) and its slope, from l = 0 upwards.
template <class T>
struct Legendre {
  Vec<T> cosine, value = constant<T>(1), slope{}, previous{};

  PYHYBRID_SHARED void advance(Index l) {
    const Real<T> ratio = Real<T>(l) / Real<T>(l + 1);
    const Vec<T> next = cosine * (1 + ratio) * value - previous * ratio;
    slope = value * Real<T>(l + 1) + cosine * slope;
    previous = value, value = next;
  }
};

// Whether the edge `outgoing`, to `receiver`, goes back along the edge `incoming`.
template <class T>
PYHYBRID_SHARED bool is_reverse(const TripletArguments<T>& a, Index incoming, Index outgoing,
                                Index receiver) {
  if (a.senders[incoming] != receiver) return false;
  Real<T> distance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Real<T> gap = value_of(a.incoming.value[incoming][axis] * a.lengths[incoming][0] +
                                 a.outgoing.value[outgoing][axis] * a.lengths[outgoing][0]);
    distance += gap < 0 ? -gap : gap;
  }
  return distance < Real<T>(1e-3) * value_of(a.lengths[incoming][0]);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

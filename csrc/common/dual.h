// The CPU's vectors of dual numbers: loads, stores and sums across lanes.
#pragma once

#include <utility>

#include "common/arithmetic.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
inline constexpr Index kLanes<Dual<T>> = kLanes<T>;

template <class V>
inline auto lane_sum(Dual<V> x) {
  return dual(lane_sum(x.value), lane_sum(x.tangent));
}

template <class T>
inline Dual<Vec<T>> splat(Dual<T> x) {
  return {splat(x.value), splat(x.tangent)};
}

// Lane l of the result is lane `source(l)` of `low` followed by `high`.
template <class T, class Source>
PYHYBRID_INLINE inline Vec<T> shuffled(Vec<T> low, Vec<T> high, Source) {
  return [&]<int... lane>(std::integer_sequence<int, lane...>) PYHYBRID_INLINE {
    return __builtin_shufflevector(low, high, Source{}(lane)...);
  }(std::make_integer_sequence<int, kLanes<T>>{});
}

// In memory, values and tangents alternate.
template <class T>
PYHYBRID_INLINE inline Dual<Vec<T>> load(const Dual<T>* source, Index count = kLanes<T>) {
  const T* numbers = &source->value;
  const Vec<T> low = load(numbers, 2 * count);
  const Vec<T> high =
      2 * count > kLanes<T> ? load(numbers + kLanes<T>, 2 * count - kLanes<T>) : Vec<T>{};
  return {shuffled<T>(low, high, [](int lane) { return 2 * lane; }),
          shuffled<T>(low, high, [](int lane) { return 2 * lane + 1; })};
}

template <class T>
PYHYBRID_INLINE inline void store(Dual<T>* target, Dual<Vec<T>> x, Index count = kLanes<T>) {
  constexpr int n = kLanes<T>;
  T* numbers = &target->value;
  const auto low = [](int lane) { return lane / 2 + lane % 2 * n; };
  const auto high = [](int lane) { return (n + lane) / 2 + lane % 2 * n; };
  store(numbers, shuffled<T>(x.value, x.tangent, low), 2 * count);
  if (2 * count > n) store(numbers + n, shuffled<T>(x.value, x.tangent, high), 2 * count - n);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The arithmetic of simd.h on dual numbers, so that one kernel source serves both.
#pragma once

#include <utility>

#include "common/simd.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct RealOf {
  using Type = T;
};
template <class T>
struct RealOf<Dual<T>> {
  using Type = T;
};

// The type of a constant in a kernel over T.
template <class T>
using Real = typename RealOf<T>::Type;

template <class T>
concept Plain = std::is_same_v<T, Real<T>>;

template <class T>
struct VectorOf<Dual<T>> {
  using Aligned = Dual<Vec<T>>;
};

template <class T>
inline constexpr Index kLanes<Dual<T>> = kLanes<T>;

template <class X>
PYHYBRID_INLINE inline Dual<X> dual(X value, X tangent) {
  return {value, tangent};
}

// clang-format off
template <Plain X> inline X value_of(X x) { return x; }
template <class X> inline X value_of(Dual<X> x) { return x.value; }

template <class A> inline auto operator-(Dual<A> a) { return dual(-a.value, -a.tangent); }
template <class A, class B> inline auto operator+(Dual<A> a, Dual<B> b) { return dual(a.value + b.value, a.tangent + b.tangent); }
template <class A, class B> inline auto operator-(Dual<A> a, Dual<B> b) { return dual(a.value - b.value, a.tangent - b.tangent); }
template <class A, class B> inline auto operator*(Dual<A> a, Dual<B> b) { return dual(a.value * b.value, a.value * b.tangent + a.tangent * b.value); }
template <class A, Plain B> inline auto operator+(Dual<A> a, B b) { return dual(a.value + b, a.tangent); }
template <class A, Plain B> inline auto operator-(Dual<A> a, B b) { return dual(a.value - b, a.tangent); }
template <class A, Plain B> inline auto operator*(Dual<A> a, B b) { return dual(a.value * b, a.tangent * b); }
template <class A, Plain B> inline auto operator-(B b, Dual<A> a) { return dual(b - a.value, -a.tangent); }
template <class A, class B> inline void operator+=(Dual<A>& a, B b) { a = a + b; }
template <class A> inline auto operator<(Dual<A> a, Dual<A> b) { return a.value < b.value; }
template <class A> inline auto operator>(Dual<A> a, Dual<A> b) { return a.value > b.value; }
// clang-format on

template <class A, Plain B>
inline auto operator/(B numerator, Dual<A> a) {
  const A quotient = numerator / a.value;
  return dual(quotient, -quotient / a.value * a.tangent);
}

// sum + a b. Spelt out for duals so that it becomes three fused multiply-adds.
template <Plain V, class S>
inline V multiply_add(V sum, S a, V b) {
  return sum + a * b;
}

template <class V, class S>
inline Dual<V> multiply_add(Dual<V> sum, Dual<S> a, Dual<V> b) {
  return {sum.value + a.value * b.value, sum.tangent + a.value * b.tangent + a.tangent * b.value};
}

template <class Mask, class V>
inline Dual<V> where(Mask mask, Dual<V> a, Dual<V> b) {
  return {where(mask, a.value, b.value), where(mask, a.tangent, b.tangent)};
}

template <class V>
inline auto lane_sum(Dual<V> x) {
  return dual(lane_sum(x.value), lane_sum(x.tangent));
}

template <class V>
inline Dual<V> vsqrt(Dual<V> x) {
  const V root = vsqrt(x.value);
  return {root, x.tangent / (root + root)};
}

template <class V>
inline Dual<V> vexp2(Dual<V> x) {
  const V power = vexp2(x.value);
  return {power, power * x.tangent * static_cast<std::decay_t<decltype(power[0])>>(M_LN2)};
}

template <class T>
inline Dual<Vec<T>> splat(Dual<T> x) {
  return {splat(x.value), splat(x.tangent)};
}

// A vector of one constant, whether T is plain or dual.
template <class T>
inline Vec<T> constant(double value) {
  return Vec<T>{} + static_cast<Real<T>>(value);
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

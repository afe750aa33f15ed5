// What formulas are written in: `Vec<T>`, a vector on the CPU and one lane's number on a GPU, with
// T plain or dual. One formula so serves both devices, and first and second derivatives.
#pragma once

#ifdef PYHYBRID_FOR_GPU
#include "gpu/scalar.h"
#else
#include "common/simd.h"
#endif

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

template <class X>
PYHYBRID_SHARED Dual<X> dual(X value, X tangent) {
  return {value, tangent};
}

// clang-format off
template <Plain X> PYHYBRID_SHARED X value_of(X x) { return x; }
template <class X> PYHYBRID_SHARED X value_of(Dual<X> x) { return x.value; }

template <class A> PYHYBRID_SHARED auto operator-(Dual<A> a) { return dual(-a.value, -a.tangent); }
template <class A, class B> PYHYBRID_SHARED auto operator+(Dual<A> a, Dual<B> b) { return dual(a.value + b.value, a.tangent + b.tangent); }
template <class A, class B> PYHYBRID_SHARED auto operator-(Dual<A> a, Dual<B> b) { return dual(a.value - b.value, a.tangent - b.tangent); }
template <class A, class B> PYHYBRID_SHARED auto operator*(Dual<A> a, Dual<B> b) { return dual(a.value * b.value, a.value * b.tangent + a.tangent * b.value); }
template <class A, Plain B> PYHYBRID_SHARED auto operator+(Dual<A> a, B b) { return dual(a.value + b, a.tangent); }
template <class A, Plain B> PYHYBRID_SHARED auto operator-(Dual<A> a, B b) { return dual(a.value - b, a.tangent); }
template <class A, Plain B> PYHYBRID_SHARED auto operator*(Dual<A> a, B b) { return dual(a.value * b, a.tangent * b); }
template <class A, Plain B> PYHYBRID_SHARED auto operator-(B b, Dual<A> a) { return dual(b - a.value, -a.tangent); }
template <class A, class B> PYHYBRID_SHARED void operator+=(Dual<A>& a, B b) { a = a + b; }
template <class A> PYHYBRID_SHARED auto operator<(Dual<A> a, Dual<A> b) { return a.value < b.value; }
template <class A> PYHYBRID_SHARED auto operator>(Dual<A> a, Dual<A> b) { return a.value > b.value; }
// clang-format on

template <class A, Plain B>
PYHYBRID_SHARED auto operator/(B numerator, Dual<A> a) {
  const A quotient = numerator / a.value;
  return dual(quotient, -quotient / a.value * a.tangent);
}

// sum + a b. Spelt out for duals so that it becomes three fused multiply-adds.
template <Plain V, class S>
PYHYBRID_SHARED V multiply_add(V sum, S a, V b) {
  return sum + a * b;
}

template <class V, class S>
PYHYBRID_SHARED Dual<V> multiply_add(Dual<V> sum, Dual<S> a, Dual<V> b) {
  return {sum.value + a.value * b.value, sum.tangent + a.value * b.tangent + a.tangent * b.value};
}

template <class Mask, class V>
PYHYBRID_SHARED Dual<V> where(Mask mask, Dual<V> a, Dual<V> b) {
  return {where(mask, a.value, b.value), where(mask, a.tangent, b.tangent)};
}

template <class V>
PYHYBRID_SHARED Dual<V> vsqrt(Dual<V> x) {
  const V root = vsqrt(x.value);
  return {root, x.tangent / (root + root)};
}

template <class V>
PYHYBRID_SHARED Dual<V> vexp2(Dual<V> x) {
  const V power = vexp2(x.value);
  return {power, power * x.tangent * static_cast<LaneOf<V>>(M_LN2)};
}

// A vector of one constant, whether T is plain or dual.
template <class T>
PYHYBRID_SHARED Vec<T> constant(double value) {
  return Vec<T>{} + static_cast<Real<T>>(value);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

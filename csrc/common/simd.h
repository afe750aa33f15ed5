// Vector arithmetic on the compiler's own vector types: SSE2, AVX2 or NEON from one source.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "common/isa.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

#ifdef __AVX2__
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

template <class T>
struct VectorOf {
  typedef T Aligned __attribute__((vector_size(kVectorBytes)));
  typedef T Unaligned __attribute__((vector_size(kVectorBytes), aligned(sizeof(T))));
};

template <class T>
using Vec = typename VectorOf<T>::Aligned;
using FloatVec = Vec<float>;
using DoubleVec = Vec<double>;

template <class V>
using LaneOf = std::decay_t<decltype(V{}[0])>;

template <class T>
inline constexpr Index kLanes = kVectorBytes / sizeof(T);

// `count` rounded up to whole vectors.
template <class T>
constexpr Index padded(Index count) {
  return (count + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
}

template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// All bits set in the lanes below `count`.
template <class T>
inline auto first_lanes(Index count) {
  using Integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  Vec<Integer> lanes;
  for (int lane = 0; lane < kLanes<T>; ++lane) lanes[lane] = lane;
  return lanes < static_cast<Integer>(count);
}

template <class T>
inline Vec<T> load(const T* source) {
  return *reinterpret_cast<const typename VectorOf<T>::Unaligned*>(source);
}

template <class T>
inline void store(T* target, Vec<T> value) {
  *reinterpret_cast<typename VectorOf<T>::Unaligned*>(target) = value;
}

// Reads at most `count` values; the other lanes are zero.
template <class T>
PYHYBRID_INLINE inline Vec<T> load(const T* source, Index count) {
  if (count >= kLanes<T>) return load(source);
#ifdef __AVX2__
  const auto mask = std::bit_cast<__m256i>(first_lanes<T>(count));
  if constexpr (sizeof(T) == 4) {
    return _mm256_maskload_ps(source, mask);
  } else {
    return _mm256_maskload_pd(source, mask);
  }
#else
  Vec<T> value{};
  for (int lane = 0; lane < kLanes<T> - 1; ++lane) {
    if (lane < count) value[lane] = source[lane];
  }
  return value;
#endif
}

// Writes at most `count` values.
template <class T>
PYHYBRID_INLINE inline void store(T* target, Vec<T> value, Index count) {
  if (count >= kLanes<T>) return store(target, value);
  // Halving copies: a masked store is microcoded, and slow, on AMD's cores.
#pragma GCC unroll 4
  for (int piece = kLanes<T> / 2; piece > 0; piece /= 2) {
    if (!(count & piece)) continue;
    std::memcpy(target, &value, piece * sizeof(T));
    target += piece;
    const Vec<T> before = value;
    for (int lane = 0; lane < kLanes<T>; ++lane) value[lane] = before[lane ^ piece];
  }
}

// Adds to at most `count` values.
template <class T>
PYHYBRID_INLINE inline void add_to(T* target, Vec<T> value, Index count = kLanes<T>) {
  store(target, load(target, count) + value, count);
}

// Calls body(offset, count) for each vector of a row. Only the last has count < kLanes, and in
// the others the compiler sees a constant.
template <class T, class Body>
PYHYBRID_INLINE inline void for_vectors(Index width, Body body) {
  Index offset = 0;
  for (; offset + kLanes<T> <= width; offset += kLanes<T>) body(offset, kLanes<T>);
  if (offset < width) body(offset, (width - offset) & (kLanes<T> - 1));
}

template <class Mask, class V>
inline V where(Mask mask, V a, V b) {
  return mask ? a : b;
}

template <class V>
inline V vmin(V a, V b) {
  return where(a < b, a, b);
}

template <class V>
inline V vmax(V a, V b) {
  return where(a > b, a, b);
}

template <class V>
inline auto lane_sum(V value) {
#pragma GCC unroll 4
  for (unsigned step = sizeof(V) / sizeof(value[0]) / 2; step > 0; step /= 2) {
    V partner;
    for (unsigned lane = 0; lane < sizeof(V) / sizeof(value[0]); ++lane) {
      partner[lane] = value[lane ^ step];
    }
    value += partner;
  }
  return value[0];
}

template <class V>
inline V vsqrt(V value) {
  for (unsigned lane = 0; lane < sizeof(V) / sizeof(value[0]); ++lane) {
    value[lane] = std::sqrt(value[lane]);
  }
  return value;
}

#ifdef __AVX2__
// Against a constant, gcc would compare and blend.
inline FloatVec vmin(FloatVec a, FloatVec b) { return _mm256_min_ps(a, b); }
inline FloatVec vmax(FloatVec a, FloatVec b) { return _mm256_max_ps(a, b); }
#endif

// 2^x for x <= 126, to 2e-7. Results below 2^-60 are raised to that, so that products with them
// do not fall into denormals, which are a hundred times slower. NaN stays NaN.
inline FloatVec vexp2(FloatVec x) {
  // Adding this leaves round(x) + 127, the exponent's bits, at the low end of the mantissa.
  constexpr float kRounder = 0x1.8p23f + 127;
  x = vmax(splat(-60.0f), x);
  const FloatVec shifted = x + kRounder;
  const FloatVec f = x - (shifted - kRounder), f2 = f * f;
  const FloatVec high =
      (f * 1.32764718e-3f + 9.67554133e-3f) * f2 + (f * 5.55071327e-2f + 2.40221197e-1f);
  const FloatVec power = high * f2 + (f * 6.93146967e-1f + 1.00000007f);
  return power * std::bit_cast<FloatVec>(std::bit_cast<Vec<std::uint32_t>>(shifted) << 23);
}

inline DoubleVec vexp2(DoubleVec x) {
  constexpr double kRounder = 0x1.8p52;
  x = vmax(splat(-500.0), x);
  const DoubleVec shifted = x + kRounder;
  const DoubleVec f = (x - (shifted - kRounder)) * M_LN2;
  DoubleVec power = splat(1.0);
#pragma GCC unroll 13
  for (int term = 13; term > 0; --term) power = power * (f * (1.0 / term)) + 1.0;
  using Bits = Vec<std::uint64_t>;
  return power * std::bit_cast<DoubleVec>((std::bit_cast<Bits>(shifted) + 1023) << 52);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The kernel, for both devices.
#pragma once

#include "common/channels.h"
#include "dropout/dropout.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Each bit of the result depends on all bits of x. The constants are those of Wellons' lowbias32.
template <class Words>
PYHYBRID_SHARED Words mixed(Words x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

#ifndef PYHYBRID_FOR_GPU
template <class R>
struct Integers {
  typedef std::uint32_t Unsigned __attribute__((vector_size(4 * kLanes<R>)));
  typedef std::int32_t Signed __attribute__((vector_size(4 * kLanes<R>)));
};
#endif

// For the places from `first` on: whole numbers below 2^24, which float32 holds exactly.
template <class R>
PYHYBRID_SHARED Vec<R> draws(std::uint32_t first) {
#ifdef PYHYBRID_FOR_GPU
  return mixed(first) >> 8;
#else
  typename Integers<R>::Unsigned lanes;
  for (int lane = 0; lane < kLanes<R>; ++lane) lanes[lane] = lane;
  const auto words = std::bit_cast<typename Integers<R>::Signed>(mixed(lanes + first) >> 8);
  return __builtin_convertvector(words, Vec<R>);
#endif
}

template <class T>
struct DropoutStep {
  PYHYBRID_SHARED static void at(const DropoutArguments<T>& a, Channels<T> at) {
    using R = Real<T>;
    const auto of_row = mixed(mixed(std::uint32_t(*a.seed)) + std::uint32_t(at.row));
    const auto dropped = draws<R>(of_row + std::uint32_t(at.offset)) < R(a.rate * (1 << 24));
    const Vec<T> value = at.get(a.out.grad ? a.out.grad : a.x.value) * R(1 / (1 - a.rate));
    at.set(a.out.grad ? a.x.grad : a.out.value, 0, where(dropped, Vec<T>{}, value));
  }
};

}  // namespace PYHYBRID_ISA

PYHYBRID_CHANNEL_KERNEL(Dropout, DropoutArguments, DropoutStep, DropoutStep);

}  // namespace pyhybrid

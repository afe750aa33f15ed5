// Runs GPU kernels on the CPU, with a cooperative thread per lane. gpu/platform.h gives the meaning
// of each function. PYHYBRID_LANES, 32 or 64, sets the width of a warp.
//
// A lane runs until it has to wait, so a missing barrier gives a wrong result every time, and
// lanes that disagree about a barrier raise an error. Timing and memory order are not modelled.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

namespace pyhybrid::emulator {

void run_grid(std::int64_t blocks, int threads, size_t shared_bytes,
              const std::function<void()>& body);

int thread_index();
int block_threads();
std::int64_t block_index();
std::int64_t block_count();
int warp_lanes();
void* shared_memory();
void sync_block();
void fail(const char* cause);
std::uint64_t exchange_bits(std::uint64_t bits, int distance, int group);

inline int count_bits(unsigned bits) { return std::popcount(bits); }
inline int lowest_bit(unsigned bits) { return std::countr_zero(bits); }

inline void atomic_or(unsigned* target, unsigned bits) { *target |= bits; }
inline void atomic_max(int* target, int value) { *target = value > *target ? value : *target; }
inline int atomic_swap(int* target, int value) { return std::exchange(*target, value); }

template <class T>
T exchange(T value, int distance, int group) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange_bits(bits, distance, group);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace pyhybrid::emulator

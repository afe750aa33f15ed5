// The few things in which CUDA, HIP and the emulator differ. Kernels use nothing else of them.
#pragma once

#include <stdexcept>
#include <string>

#include "gpu/queue.h"

#if defined(__HIPCC__)
#define PYHYBRID_RUNTIME(name) hip##name
#elif defined(__CUDACC__)
#include <cuda_runtime.h>
#define PYHYBRID_RUNTIME(name) cuda##name
#else
#include "gpu/emulator/emulator.h"
#endif

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr int kBlockThreads = 256, kFewestLanes = 32;

// `threads` is a multiple of 64, and at most `kBlockThreads`. `shared_bytes` is at most 48 KiB.
struct Grid {
  Index blocks;
  int threads = kBlockThreads;
  size_t shared_bytes = 0;
};

#ifdef PYHYBRID_RUNTIME

#define PYHYBRID_DEVICE __device__

__device__ inline int thread_index() { return threadIdx.x; }
__device__ inline int block_threads() { return blockDim.x; }
__device__ inline Index block_index() { return blockIdx.x; }
__device__ inline Index block_count() { return gridDim.x; }
__device__ inline void sync_block() { __syncthreads(); }

__device__ inline int count_bits(unsigned bits) { return __popc(bits); }
__device__ inline int lowest_bit(unsigned bits) { return __ffs(bits) - 1; }

__device__ inline void atomic_or(unsigned* target, unsigned bits) { atomicOr(target, bits); }
__device__ inline void atomic_max(int* target, int value) { atomicMax(target, value); }
__device__ inline int atomic_swap(int* target, int value) { return atomicExch(target, value); }

__device__ inline void* shared_memory() {
  extern __shared__ __attribute__((aligned(16))) char memory[];
  return memory;
}

#ifdef __HIPCC__
__device__ inline int warp_lanes() { return warpSize; }

template <class T>
__device__ inline T exchange(T value, int distance, int group) {
  return __shfl_xor(value, distance, group);
}
#else
__device__ constexpr int warp_lanes() { return 32; }

// The value of the lane whose index differs by the bits of `distance`. All lanes of an aligned
// `group`, a power of two, call this together; other groups may be anywhere.
template <class T>
__device__ inline T exchange(T value, int distance, int group) {
  const unsigned members = ~0u >> (32 - group) << (threadIdx.x & 31 & -group);
  return __shfl_xor_sync(members, value, distance, group);
}
#endif

// Like a failed assertion in torch's own kernels, this makes the host's next call raise.
__device__ inline void fail(const char* cause) {
  printf("pyhybrid: %s\n", cause);
#ifdef __HIPCC__
  __builtin_trap();
#else
  __trap();
#endif
}

inline void check_status(PYHYBRID_RUNTIME(Error_t) status) {
  if (status == PYHYBRID_RUNTIME(Success)) return;
  throw std::runtime_error(std::string("a GPU kernel of pyhybrid could not run: ") +
                           PYHYBRID_RUNTIME(GetErrorString)(status));
}

template <class Body>
__global__ void __launch_bounds__(kBlockThreads) kernel(const Body body) {
  body();
}

template <class Body>
void launch(Queue& queue, Grid grid, Body body) {
  if (grid.blocks == 0) return;
  const auto stream = static_cast<PYHYBRID_RUNTIME(Stream_t)>(queue.stream);
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, stream>>>(body);
  check_status(PYHYBRID_RUNTIME(GetLastError)());
}

#else

#define PYHYBRID_DEVICE

using namespace emulator;

template <class Body>
void launch(Queue&, Grid grid, Body body) {
  run_grid(grid.blocks, grid.threads, grid.shared_bytes, body);
}

#endif

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

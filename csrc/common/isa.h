// The instruction sets and number types that kernels are compiled for.
//
// A kernel is a struct template over <Isa, T>. Its header declares it; its *_cpu.cpp and *_gpu.cu
// files define it and end in PYHYBRID_INSTANTIATE. An instance is picked at run time.
#pragma once

#include <cstdint>

// Inner loops rely on their lambdas being inlined, so that vectors stay in registers.
#define PYHYBRID_INLINE __attribute__((always_inline))

// A function of both the CPU's and the GPU's kernels.
#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#endif
#if defined(__CUDACC__) || defined(__HIPCC__)
#define PYHYBRID_SHARED __device__ PYHYBRID_INLINE inline
#else
#define PYHYBRID_SHARED PYHYBRID_INLINE inline
#endif

// For a loop whose length is a constant.
#if defined(__CUDA_ARCH__) || defined(__HIPCC__)
#define PYHYBRID_UNROLL _Pragma("unroll")
#elif defined(PYHYBRID_FOR_GPU) || defined(__SANITIZE_ADDRESS__)
#define PYHYBRID_UNROLL
#else
#define PYHYBRID_UNROLL _Pragma("GCC unroll 16")
#endif

// Weak, so that one torch side links with GPU kernels or without, and a preloaded emulator can
// stand in for them.
#define PYHYBRID_GPU_ENTRY __attribute__((weak, visibility("default")))

namespace pyhybrid {

using Index = std::int64_t;

enum class Isa { portable, avx2, gpu };

// A value and its derivative along one direction. A kernel that runs on these differentiates
// itself, which is where second derivatives come from: see torch/autograd.cpp.
template <class X>
struct Dual {
  X value, tangent;
};

}  // namespace pyhybrid

#define PYHYBRID_INSTANTIATE(Kernel)                      \
  template struct Kernel<Isa::PYHYBRID_ISA, float>;       \
  template struct Kernel<Isa::PYHYBRID_ISA, double>;      \
  template struct Kernel<Isa::PYHYBRID_ISA, Dual<float>>; \
  template struct Kernel<Isa::PYHYBRID_ISA, Dual<double>>

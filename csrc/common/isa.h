// The instruction sets and number types that CPU kernels are compiled for.
//
// A kernel is a struct template over <Isa, T>. Its header declares it, its *_cpu.cpp file defines
// it and ends in PYHYBRID_INSTANTIATE. An instance is picked at run time.
#pragma once

#include <cstdint>

namespace pyhybrid {

using Index = std::int64_t;

enum class Isa { portable, avx2 };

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

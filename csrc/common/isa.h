// The instruction sets that CPU kernels are compiled for.
//
// A kernel is a struct template over <Isa, T>. Its header declares it, its *_cpu.cpp file defines
// it and ends in PYHYBRID_INSTANTIATE, and op.cpp picks an instance with `dispatch`.
#pragma once

#include <cstdint>

namespace pyhybrid {

using Index = std::int64_t;

enum class Isa { portable, avx2 };

}  // namespace pyhybrid

#define PYHYBRID_INSTANTIATE(Kernel)                \
  template struct Kernel<Isa::PYHYBRID_ISA, float>; \
  template struct Kernel<Isa::PYHYBRID_ISA, double>

// The loop of kernels that treat each channel of each row by itself, on either device.
#pragma once

#ifdef PYHYBRID_FOR_GPU
#include "gpu/loops.h"
#else
#include "common/dual.h"
#include "common/parallel.h"
#endif
#include "common/matrix.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// One vector of channels of one row, in matrices whose rows are parts of `width` values.
template <class T>
struct Channels {
  Index row, width, offset, count;

#ifdef PYHYBRID_FOR_GPU
  PYHYBRID_SHARED T get(Input<T> matrix, Index part = 0) const {
    return matrix[row][part * width + offset];
  }
  PYHYBRID_SHARED void set(Matrix<T> matrix, Index part, T value) const {
    if (matrix) matrix[row][part * width + offset] = value;
  }
#else
  PYHYBRID_SHARED Vec<T> get(Input<T> matrix, Index part = 0) const {
    return load(matrix[row] + part * width + offset, count);
  }
  PYHYBRID_SHARED void set(Matrix<T> matrix, Index part, Vec<T> value) const {
    if (matrix) store(matrix[row] + part * width + offset, value, count);
  }
#endif
};

// Calls Step::at(arguments, channels).
#ifdef PYHYBRID_FOR_GPU
template <class T, class Step, class Arguments>
void for_channels(Queue& queue, Index rows, Index width, const Arguments arguments) {
  for_cells(queue, rows, width, [=] PYHYBRID_DEVICE(Index row, int c) {
    Step::at(arguments, Channels<T>{row, width, c, 1});
  });
}
#else
template <class T, class Step, class Arguments>
void for_channels(Index rows, Index width, const Arguments& shared) {
  Partition::even(rows, 24 * width).run([&](Index, Index begin, Index end) {
    const Arguments arguments = shared;  // a copy, which stores cannot alias
    const Index own_width = width;
    for (Index row = begin; row < end; ++row) {
      for_vectors<T>(own_width, [&](Index c, Index n) PYHYBRID_INLINE {
        Step::at(arguments, Channels<T>{row, own_width, c, n});
      });
    }
  });
}
#endif

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// Defines and instantiates a kernel from two steps. `a.rows()` and `a.channels()` give its extent.
#ifdef PYHYBRID_FOR_GPU
#define PYHYBRID_CHANNEL_PASS(Kernel, Arguments, pass, Step)            \
  template <class T>                                                    \
  void Kernel<Isa::gpu, T>::pass(Queue& queue, const Arguments<T>& a) { \
    for_channels<T, Step<T>>(queue, a.rows(), a.channels(), a);         \
  }
#else
#define PYHYBRID_CHANNEL_PASS(Kernel, Arguments, pass, Step) \
  template <Isa isa, class T>                                \
  void Kernel<isa, T>::pass(const Arguments<T>& a) {         \
    for_channels<T, Step<T>>(a.rows(), a.channels(), a);     \
  }
#endif
#define PYHYBRID_CHANNEL_KERNEL(Kernel, Arguments, Forward, Backward) \
  PYHYBRID_CHANNEL_PASS(Kernel, Arguments, forward, Forward)          \
  PYHYBRID_CHANNEL_PASS(Kernel, Arguments, backward, Backward)        \
  PYHYBRID_INSTANTIATE(Kernel)

// One step of SOAP (Vyas et al., 2024): Adam, in the eigenbases of the products G G^T and G^T G of
// each block's gradients. It changes the weights and its state in place.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

// A matrix within the vectors of weights and gradients, and where its state starts.
struct WeightBlock {
  Index start, rows, columns, stride, state;

  // Two moments; and for each side, a basis and the products.
  constexpr Index state_size() const {
    return 2 * (rows * columns + rows * rows + columns * columns);
  }
};

template <class T>
struct SoapArguments {
  T *weights, *state;
  const T* gradient;
  const WeightBlock* blocks;
  Index block_count, longest_side;
  // On the device, so that a recorded step sees them change. Steps count from 1. The gradient is
  // divided by `excess`, and nothing happens if `stopped`.
  const float *step, *rate, *excess, *stopped;
  T weight_decay, beta1, beta2, beta3, damping;
  int period;
};

template <Isa, class T>
struct Soap {
  static void run(const SoapArguments<T>&);
};

template <class T>
struct Soap<Isa::gpu, T> {
  PYHYBRID_GPU_ENTRY static void run(Queue&, const SoapArguments<T>&);
};

}  // namespace pyhybrid

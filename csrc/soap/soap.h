// One step of SOAP: Adam, in the eigenbases of the products G G^T and G^T G of each block's
// gradients. It changes the weights and its state in place.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

inline constexpr Index kLongestSide = 64;  // of a block

// A matrix within the vectors of weights and gradients, and where its state starts.
struct WeightBlock {
  Index start, rows, columns, stride, state;

  // Two moments; and for each side, a basis and the products.
  constexpr Index state_size() const {
    return 2 * (rows * columns + rows * rows + columns * columns);
  }
};

// They lie on the device, so that a recorded step sees them change.
struct SoapControls {
  float step;  // from 1
  float rate;
  float excess;   // divides the gradient
  float stopped;  // unless this is zero, nothing changes
};

template <class T>
struct SoapArguments {
  T *weights, *state;
  const T* gradient;
  const WeightBlock* blocks;
  Index block_count;
  const SoapControls* controls;
  T weight_decay;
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

// Fixed inputs on which a GPU's kernels are compared with the CPU's. Their sizes are just past
// those of a warp, of a tile, and of a sum that is split.
#pragma once

#include "torch/support.h"

namespace pyhybrid::example {

inline constexpr Index kNodes = 67, kWidth = 66, kEdges = 300;

// Scattered over [-1/2, 1/2), in float64. It leaves torch's random state alone.
Tensor real(at::IntArrayRef shape, int seed = 0);

Tensor senders();

// Some nodes receive nothing, and the last more than a warp has lanes.
Tensor offsets();

}  // namespace pyhybrid::example

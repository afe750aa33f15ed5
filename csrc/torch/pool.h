// Keeps the memory of large results for the next ones. The system's allocator hands such blocks
// back to the kernel after each step, and faulting them in again costs a tenth of the step.
#pragma once

#include "torch/headers.h"

namespace pyhybrid {

// An uninitialised, contiguous CPU tensor.
at::Tensor empty_from_pool(at::IntArrayRef shape, at::ScalarType type);

}  // namespace pyhybrid

#include "torch/examples.h"

#include <algorithm>
#include <random>

namespace pyhybrid::example {

Tensor real(at::IntArrayRef shape, int seed) {
  const Tensor values = at::empty(shape, at::kDouble);
  std::mt19937 random(values.numel() + seed);
  std::generate_n(values.data_ptr<double>(), values.numel(),
                  [&] { return random() * 0x1p-32 - 0.5; });
  return values;
}

Tensor senders() { return ((real({kEdges}) + 0.5) * kNodes).to(at::kLong); }

Tensor offsets() {
  const Tensor offsets = at::empty({kNodes + 1}, at::kLong);
  Index* const values = offsets.data_ptr<Index>();
  values[0] = 0, values[kNodes] = kEdges;
  for (Index node = 1; node < kNodes; ++node) values[node] = values[node - 1] + node % 7;
  return offsets;
}

}  // namespace pyhybrid::example

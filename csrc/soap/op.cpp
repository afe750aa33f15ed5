#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "soap/soap.h"
#include "torch/device.h"
#include "torch/examples.h"

namespace pyhybrid {
namespace {

const WeightBlock* as_blocks(const Tensor& blocks) {
  return static_cast<const WeightBlock*>(blocks.const_data_ptr());
}

void check_blocks(const Tensor& blocks, Index weights, Index state) {
  Index used = 0;
  for (Index number = 0; number < blocks.size(0); ++number) {
    const WeightBlock& block = as_blocks(blocks)[number];
    const auto [start, rows, columns, stride, state_start] = block;
    TORCH_CHECK_VALUE(std::min(rows, columns) > 0 && std::max(rows, columns) <= kLongestSide &&
                          start >= 0 && stride >= columns && state_start == used &&
                          start + (rows - 1) * stride + columns <= weights,
                      "block ", number, " does not fit the weights or the state");
    used += block.state_size();
  }
  TORCH_CHECK_VALUE(used == state, "state must have ", used, " values, not ", state);
}

void run(bool on_gpu, const Tensor& weights, const Tensor& state, const Tensor& gradient,
         const Tensor& blocks, const Tensor& controls, double weight_decay) {
  dispatch(weights, [&]<Isa isa, class T>() {
    const SoapArguments<T> arguments{weights.data_ptr<T>(),
                                     state.data_ptr<T>(),
                                     gradient.const_data_ptr<T>(),
                                     as_blocks(blocks),
                                     blocks.size(0),
                                     static_cast<const SoapControls*>(controls.const_data_ptr()),
                                     static_cast<T>(weight_decay)};
    if (!on_gpu) return Soap<isa, T>::run(arguments);
    TorchQueue queue(weights.device());
    Soap<Isa::gpu, T>::run(queue, arguments);
  });
}

// In float64, since the bases amplify rounding. The second step uses those that the first found.
void compare_devices(c10::Device device, const ExpectSame& expect_same) {
  constexpr WeightBlock kBlock{0, 35, 33, 33, 0};
  const auto steps = [&](bool on_gpu, c10::Device place) {
    const Tensor gradients = example::real({2, kBlock.rows * kBlock.columns}).to(place);
    const Tensor weights = at::zeros({gradients.size(1)}, gradients.options());
    const Tensor state = at::zeros({kBlock.state_size()}, gradients.options());
    const Tensor blocks =
        at::tensor({Index{0}, kBlock.rows, kBlock.columns, kBlock.stride, Index{0}});
    for (int step = 0; step < 2; ++step) {
      const Tensor controls = at::tensor({step + 1.0f, 0.1f, 2.0f, 0.0f}).to(place);
      run(on_gpu, weights, state, gradients[step], blocks.view({1, 5}).to(place), controls, 0.5);
    }
    return weights.to(at::kFloat);
  };
  expect_same(steps(true, device), steps(false, at::kCPU));
}

void soap(const Tensor& weights, const Tensor& state, const Tensor& gradient, const Tensor& blocks,
          const Tensor& controls, double weight_decay) {
  const auto type = weights.scalar_type();
  check_shape("weights", weights, {kAny}, type);
  check_shape("state", state, {kAny}, type);
  check_shape("gradient", gradient, weights.sym_sizes(), type);
  check_shape("blocks", blocks, {kAny, 5}, at::kLong);
  check_shape("controls", controls, {4}, at::kFloat);
  for (const Tensor& tensor : {weights, state, gradient, blocks, controls}) {
    check_device("each argument", tensor, weights.device());
    TORCH_CHECK_VALUE(tensor.is_contiguous(), "each argument must be contiguous");
  }
  // On a GPU, reading them would wait for the device.
  if (blocks.is_cpu()) check_blocks(blocks, weights.numel(), state.numel());
  if (blocks.size(0) == 0) return;
  const bool on_gpu = for_gpu(weights);
  if (on_gpu) {
    check_on_first_use("soap", weights.device(), at::kFloat, [&](const ExpectSame& expect_same) {
      compare_devices(weights.device(), expect_same);
    });
  }
  run(on_gpu, weights, state, gradient, blocks, controls, weight_decay);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def(
      "soap(Tensor(a!) weights, Tensor(b!) state, Tensor gradient, Tensor blocks, Tensor controls, "
      "float weight_decay) -> ()");
  for (const auto device : {c10::kCPU, c10::kCUDA}) library.impl("soap", device, &soap);
}

}  // namespace pyhybrid

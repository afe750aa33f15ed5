#include "soap/soap.h"
#include "torch/device.h"

namespace pyhybrid {
namespace {

void check_blocks(const Tensor& blocks, Index weights, Index state, Index longest_side) {
  const auto* const first = static_cast<const WeightBlock*>(blocks.const_data_ptr());
  Index used = 0;
  for (const WeightBlock* block = first; block < first + blocks.size(0); ++block) {
    const auto [start, rows, columns, stride, state_start] = *block;
    TORCH_CHECK_VALUE(std::min(rows, columns) > 0 && std::max(rows, columns) <= longest_side &&
                          start >= 0 && stride >= columns && state_start == used &&
                          start + (rows - 1) * stride + columns <= weights,
                      "block ", block - first, " does not fit the weights or the state");
    used += block->state_size();
  }
  TORCH_CHECK_VALUE(used == state, "state must have ", used, " values, not ", state);
}

void soap(const Tensor& weights, const Tensor& state, const Tensor& gradient, const Tensor& blocks,
          Index longest_side, const Tensor& step, const Tensor& rate, const Tensor& excess,
          const Tensor& stopped, double weight_decay, double beta1, double beta2, double beta3, double damping, Index period) {
  const auto type = weights.scalar_type();
  check_shape("weights", weights, {kAny}, type);
  check_shape("state", state, {kAny}, type);
  check_shape("gradient", gradient, weights.sym_sizes(), type);
  check_shape("blocks", blocks, {kAny, 5}, at::kLong);
  for (const Tensor& number : {step, rate, excess, stopped}) check_shape("a scalar", number, {}, at::kFloat);
  for (const Tensor& tensor : {weights, state, gradient, blocks, step, rate, excess, stopped}) {
    check_device("each argument", tensor, weights.device());
    TORCH_CHECK_VALUE(tensor.is_contiguous(), "each argument must be contiguous");
  }
  // On a GPU, reading them would wait for the device.
  if (blocks.is_cpu()) check_blocks(blocks, weights.numel(), state.numel(), longest_side);
  if (blocks.size(0) == 0) return;
  dispatch(weights, [&]<Isa isa, class T>() {
    const SoapArguments<T> arguments{weights.data_ptr<T>(),
                                     state.data_ptr<T>(),
                                     gradient.const_data_ptr<T>(),
                                     static_cast<const WeightBlock*>(blocks.const_data_ptr()),
                                     blocks.size(0),
                                     longest_side,
                                     step.const_data_ptr<float>(),
                                     rate.const_data_ptr<float>(),
                                     excess.const_data_ptr<float>(),
                                     stopped.const_data_ptr<float>(),
                                     static_cast<T>(weight_decay), T(beta1), T(beta2), T(beta3), T(damping), int(period)};
    if (!for_gpu(weights)) return Soap<isa, T>::run(arguments);
    TorchQueue queue(weights.device());
    Soap<Isa::gpu, T>::run(queue, arguments);
  });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def(
      "soap(Tensor(a!) weights, Tensor(b!) state, Tensor gradient, Tensor blocks, int longest_side, "
      "Tensor step, Tensor rate, Tensor excess, Tensor stopped, float weight_decay, float beta1, float beta2, float beta3, float damping, int period) -> ()");
  for (const auto device : {c10::kCPU, c10::kCUDA}) library.impl("soap", device, &soap);
}

}  // namespace pyhybrid

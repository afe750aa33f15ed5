// Running GPU kernels for torch, through interfaces that its CUDA and ROCm builds have in common.
#pragma once

#include <c10/core/DeviceGuard.h>

#include <functional>

#include "gpu/queue.h"
#include "torch/support.h"

namespace pyhybrid {

// Whether GPU kernels serve this tensor. Raises if it is on a GPU and the build has none.
bool for_gpu(const Tensor& tensor);

// Raises unless `tensor` is absent or on `device`.
void check_device(std::string_view name, const Tensor& tensor, c10::Device device);

// Torch's current stream on a device, and its allocator, which reuses memory in stream order.
class TorchQueue final : public Queue {
 public:
  explicit TorchQueue(c10::Device device);

  // Keeps a tensor for as long as scratch memory lasts.
  const Tensor& keep(Tensor tensor) { return kept_.emplace_back(std::move(tensor)); }

 private:
  void* allocate(size_t bytes) override;

  c10::DeviceGuard guard_;
  std::vector<Tensor> kept_;
};

// A device, compiler or driver that was never tried must not give wrong numbers silently. So before
// an operator's first use in a process, for each device and type, `compare` runs examples through
// the GPU's and the CPU's kernel, and hands each pair of results to `expect_same`.
using ExpectSame = std::function<void(const Tensor& of_gpu, const Tensor& of_cpu)>;
void check_on_first_use(const std::string& name, c10::Device device, at::ScalarType type,
                        const std::function<void(const ExpectSame& expect_same)>& compare);

}  // namespace pyhybrid

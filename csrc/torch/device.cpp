#include "torch/device.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <mutex>
#include <set>

namespace pyhybrid {
namespace {

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def("gpu_backend() -> (str, str)", []() -> std::tuple<std::string, std::string> {
    if (!gpu_backend) return {};
    return {gpu_backend().name, gpu_backend().architectures};
  });
}

}  // namespace

bool for_gpu(const Tensor& tensor) {
  if (!tensor.is_cuda()) return tensor.is_cpu() && gpu_backend && gpu_backend().emulated;
  TORCH_CHECK(gpu_backend,
              "pyhybrid was built without GPU kernels; install it again where nvcc or hipcc is "
              "found, or move the tensors to the CPU");
  return true;
}

void check_device(std::string_view name, const Tensor& tensor, c10::Device device) {
  TORCH_CHECK_VALUE(!tensor.defined() || tensor.device() == device, name, " must be on ", device,
                    ", not on ", tensor.device());
}

TorchQueue::TorchQueue(c10::Device device) : guard_(device) {
  if (device.is_cpu()) return;
  gpu_backend().select_device(device.index());
  stream = c10::impl::VirtualGuardImpl(device.type()).getStream(device).native_handle();
}

void* TorchQueue::allocate(size_t bytes) {
  // Never empty, since a null view stands for an absent one.
  const Index size = std::max<Index>(bytes, 1);
  return keep(at::empty({size}, at::device(guard_.current_device()).dtype(at::kByte))).data_ptr();
}

void check_on_first_use(const std::string& name, c10::Device device, at::ScalarType type,
                        const std::function<void(const ExpectSame&)>& compare) {
  static std::mutex mutex;
  static std::set<std::tuple<std::string, c10::DeviceIndex, at::ScalarType>> passed;
  const std::lock_guard lock(mutex);
  if (passed.contains({name, device.index(), type})) return;
  const double tolerance = c10::toRealValueType(type) == at::kDouble ? 1e-9 : 1e-4;
  compare([&](const Tensor& of_gpu, const Tensor& of_cpu) {
    const double error = (of_gpu.cpu() - of_cpu).norm().item<double>();
    TORCH_CHECK(error <= tolerance * of_cpu.norm().item<double>(), "pyhybrid's kernel `", name,
                "` gives wrong results on ", device, ", as built with ", gpu_backend().name,
                " for ", gpu_backend().architectures,
                ". Use the CPU, and please report what `pyhybrid doctor` prints");
  });
  passed.insert({name, device.index(), type});
}

}  // namespace pyhybrid

// Turns a kernel into a differentiable torch operator.
//
// `pyhybrid::NAME(arguments) -> Tensor` comes with
// `pyhybrid::NAME_backward(Tensor grad, int[] wanted, arguments) -> Tensor[]`, which returns the
// gradients of the arguments at the positions `wanted`. Backward passes recompute what they need
// from the arguments. Shape functions and autograd, to second order, are the same for all.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/matrix.h"
#include "torch/device.h"
#include "torch/duals.h"
#include "torch/examples.h"

namespace pyhybrid {

// One call of either pass. Arguments are addressed by their position in the forward schema.
struct Call {
  std::vector<c10::IValue> arguments;
  std::vector<Tensor> gradients;  // by position; defined where wanted
  Tensor out;                     // the result, or in the backward pass its gradient
  bool backward = false;
  TorchQueue* queue = nullptr;  // set on a GPU

  // Undefined if the argument is None.
  Tensor operator[](size_t position) const {
    return arguments[position].isNone() ? Tensor() : arguments[position].toTensor();
  }

  const Index* indices(size_t position) const { return (*this)[position].const_data_ptr<Index>(); }

  // On a GPU, reading values here would wait for the device, so its kernels check them.
  void check_offsets(const char* name, size_t position, Index total) const {
    if (!queue) pyhybrid::check_offsets(name, (*this)[position], total);
  }
  void check_indices(const char* name, size_t position, Index count) const {
    if (!queue) pyhybrid::check_indices(name, (*this)[position], count);
  }

  template <class T>
  Operand<T> operand(size_t position) const {
    return {view<const T>((*this)[position]), view<T>(gradients[position])};
  }

  template <class T>
  Result<T> result() const {
    return backward ? Result<T>{{}, view<const T>(out)} : Result<T>{view<T>(out), {}};
  }

 private:
  // A vector is one row; otherwise all dimensions after the first make up a row.
  template <class T>
  static Matrix<T> view(const Tensor& tensor) {
    if (!tensor.defined()) return {};
    T* data = static_cast<T*>(const_cast<void*>(tensor.const_data_ptr()));
    if (tensor.dim() == 1) return {data, 1, tensor.size(0)};
    return {data, tensor.size(0), c10::multiply_integers(tensor.sizes().slice(1)),
            tensor.stride(0)};
  }
};

using Shape = std::vector<c10::SymInt>;
using Examples = std::vector<std::vector<c10::IValue>>;

struct Operator {
  std::string name, arguments;
  // Checks shapes and types without reading values, and returns the shape of the result. The
  // first argument sets its type.
  std::function<Shape(const Call&)> shape;
  std::function<void(const Call&)> run;
  // Arguments for `check_on_first_use`.
  std::function<Examples()> examples;
  // Optional: the gradient of the argument at a position, from other differentiable operators.
  // Where the gradient is itself to be differentiated, this stands in for the backward pass.
  std::function<Tensor(const Call&, Index position)> composed_gradient = {};
  // Optional: what stands in for the operator under autocast, which asks for `type`.
  std::function<Tensor(const Call&, at::ScalarType type)> in_low_precision = {};
};

// Registers both passes with torch, and returns true, to initialise a constant with.
bool define(const Operator& op);

// Register the derivatives, and the mixed precision, of an operator that `define` has declared.
void define_autograd(torch::Library& library, const Operator& op);
void define_autocast(torch::Library& library, const Operator& op);

// Calls `pyhybrid::<name>` through the dispatcher.
c10::IValue call_operator(const std::string& name, std::vector<c10::IValue> arguments);

// An `Operator::run` that runs `Kernel` on the arguments that `gather.operator()<T>(call)` makes.
template <template <Isa, class> class Kernel, class Gather>
auto kernels(Gather gather) {
  return [gather](const Call& call) {
    const auto run = [&]<Isa isa, class T>() {
      const auto arguments = gather.template operator()<T>(call);
      using OnCpu = Kernel<isa, T>;
      using OnGpu = Kernel<Isa::gpu, T>;
      if (call.queue)
        return (call.backward ? OnGpu::backward : OnGpu::forward)(*call.queue, arguments);
      (call.backward ? OnCpu::backward : OnCpu::forward)(arguments);
    };
    if (!DualMode::active) return dispatch(call[0], run);
    dispatch([&]<Isa isa>() {
      call[0].scalar_type() == at::kComplexFloat ? run.template operator()<isa, Dual<float>>()
                                                 : run.template operator()<isa, Dual<double>>();
    });
  };
}

}  // namespace pyhybrid

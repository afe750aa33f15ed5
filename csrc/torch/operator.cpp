#include "torch/operator.h"

namespace pyhybrid {
namespace {

// Kernels take matrices whose rows are contiguous, so column slices need no copy.
Tensor with_contiguous_rows(const Tensor& tensor) {
  Index expected_stride = 1;
  const Index first = tensor.dim() > 1 ? 1 : 0;
  for (Index axis = tensor.dim() - 1; axis >= first; --axis) {
    if (tensor.size(axis) > 1 && tensor.stride(axis) != expected_stride) return tensor.contiguous();
    expected_stride *= tensor.size(axis);
  }
  return tensor;
}

// One pass of an operator. Without `compute` it only checks and allocates: the shape function.
class Pass final : public c10::OperatorKernel {
 public:
  Pass(Operator op, bool backward, bool compute)
      : op_(std::move(op)), backward_(backward), compute_(compute) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet,
                  torch::jit::Stack* stack) {
    Call call;
    call.backward = backward_;
    call.arguments = torch::jit::pop(*stack, handle.schema().arguments().size());
    if (compute_) {
      for (auto& argument : call.arguments) {
        if (argument.isTensor()) argument = with_contiguous_rows(argument.toTensor());
      }
    }
    stack->push_back(backward_ ? prepare_backward(call) : prepare_forward(call));
    if (compute_) op_.cpu(call);
  }

 private:
  c10::IValue prepare_forward(Call& call) const {
    call.gradients.resize(call.arguments.size());
    return call.out = allocate(call[0], op_.shape(call));
  }

  c10::IValue prepare_backward(Call& call) const {
    const auto wanted = torch::jit::pop(call.arguments).toIntVector();
    call.out = call.arguments.front().toTensor();
    call.arguments.erase(call.arguments.begin());
    check_shape("grad", call.out, op_.shape(call), call[0].scalar_type());
    call.gradients.resize(call.arguments.size());
    std::vector<Tensor> returned;
    for (const Index position : wanted) {
      returned.push_back(call.gradients.at(position) =
                             allocate(call.arguments.at(position).toTensor()));
    }
    return returned;
  }

  Operator op_;
  bool backward_, compute_;
};

}  // namespace

bool define(const Operator& op) {
  static torch::Library library(torch::Library::FRAGMENT, "pyhybrid", std::nullopt, __FILE__,
                                __LINE__);
  for (const bool backward : {false, true}) {
    const std::string name = op.name + (backward ? "_backward" : "");
    const std::string schema = backward
                                   ? "(Tensor grad, " + op.arguments + ", int[] wanted) -> Tensor[]"
                                   : "(" + op.arguments + ") -> Tensor";
    library.def((name + schema).c_str(), {at::Tag::pt2_compliant_tag});
    for (const auto key : {c10::DispatchKey::CPU, c10::DispatchKey::Meta}) {
      auto pass = std::make_unique<Pass>(op, backward, key != c10::DispatchKey::Meta);
      library.impl(name.c_str(),
                   torch::dispatch(key, torch::CppFunction::makeFromBoxedFunctor(std::move(pass))));
    }
  }
  define_autograd(library, op);
  return true;
}

}  // namespace pyhybrid

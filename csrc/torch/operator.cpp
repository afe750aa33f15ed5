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

// Checks the arguments of a pass, and allocates what it returns.
c10::IValue prepare(const Operator& op, Call& call) {
  if (!call.backward) {
    call.gradients.resize(call.arguments.size());
    return call.out = allocate(call[0], op.shape(call));
  }
  call.out = call.arguments[0].toTensor();
  const auto wanted = call.arguments[1].toIntVector();
  call.arguments.erase(call.arguments.begin(), call.arguments.begin() + 2);
  check_shape("grad", call.out, op.shape(call), call[0].scalar_type());
  call.gradients.resize(call.arguments.size());
  std::vector<Tensor> returned;
  for (const Index position : wanted) {
    returned.push_back(call.gradients.at(position) =
                           allocate(call.arguments.at(position).toTensor()));
  }
  return returned;
}

void run(const Operator& op, Call& call, bool on_gpu) {
  std::optional<TorchQueue> queue;
  if (on_gpu) call.queue = &queue.emplace(call[0].device());
  op.run(call);
  call.queue = nullptr;
}

// The result and all gradients for an example, with real numbers turned into those of `type`.
std::vector<Tensor> both_passes(const Operator& op, std::vector<c10::IValue> arguments,
                                c10::Device device, at::ScalarType type, bool on_gpu) {
  const auto converted = [&](const Tensor& real) {
    const bool dual = c10::isComplexType(type);
    return (dual ? as_duals(real, example::real(real.sizes(), -1)) : real).to(type).to(device);
  };
  std::vector<Index> wanted;
  for (size_t position = 0; position < arguments.size(); ++position) {
    if (!arguments[position].isTensor()) continue;
    const Tensor tensor = arguments[position].toTensor();
    if (tensor.is_floating_point()) wanted.push_back(position);
    arguments[position] = tensor.is_floating_point() ? converted(tensor) : tensor.to(device);
  }
  Call forward{arguments, {}, {}, false};
  prepare(op, forward);
  run(op, forward, on_gpu);

  arguments.insert(arguments.begin(), {converted(example::real(forward.out.sizes(), -2)), wanted});
  Call backward{arguments, {}, {}, true};
  std::vector<Tensor> results = prepare(op, backward).toTensorVector();
  run(op, backward, on_gpu);
  results.push_back(forward.out);
  return results;
}

void check_against_cpu(const Operator& op, c10::Device device, at::ScalarType type) {
  check_on_first_use(op.name, device, type, [&](const ExpectSame& expect_same) {
    for (const auto& arguments : op.examples()) {
      const auto of_cpu = both_passes(op, arguments, c10::kCPU, type, false);
      const auto of_gpu = both_passes(op, arguments, device, type, true);
      for (size_t i = 0; i < of_cpu.size(); ++i) expect_same(of_gpu[i], of_cpu[i]);
    }
  });
}

// One pass of an operator. Without `compute` it only checks and allocates: the shape function.
class Pass final : public c10::OperatorKernel {
 public:
  Pass(Operator op, bool backward, bool compute)
      : op_(std::move(op)), backward_(backward), compute_(compute) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet,
                  torch::jit::Stack* stack) {
    const auto& declared = handle.schema().arguments();
    Call call{torch::jit::pop(*stack, declared.size()), {}, {}, backward_};
    for (size_t position = 0; compute_ && position < declared.size(); ++position) {
      if (!call.arguments[position].isTensor()) continue;
      check_device(declared[position].name(), call[position], call[0].device());
      call.arguments[position] = with_contiguous_rows(call[position]);
    }
    stack->push_back(prepare(op_, call));
    if (!compute_) return;
    const bool on_gpu = for_gpu(call[0]);
    if (on_gpu) check_against_cpu(op_, call[0].device(), call[0].scalar_type());
    run(op_, call, on_gpu);
  }

 private:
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
                                   ? "(Tensor grad, int[] wanted, " + op.arguments + ") -> Tensor[]"
                                   : "(" + op.arguments + ") -> Tensor";
    library.def((name + schema).c_str(), {at::Tag::pt2_compliant_tag});
    // Torch files ROCm's devices under CUDA too.
    for (const auto key : {c10::DispatchKey::CPU, c10::DispatchKey::CUDA, c10::DispatchKey::Meta}) {
      auto pass = std::make_unique<Pass>(op, backward, key != c10::DispatchKey::Meta);
      library.impl(name.c_str(),
                   torch::dispatch(key, torch::CppFunction::makeFromBoxedFunctor(std::move(pass))));
    }
  }
  define_autograd(library, op);
  define_autocast(library, op);
  return true;
}

}  // namespace pyhybrid

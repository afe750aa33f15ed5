// Mixed precision. Kernels compute in float32, so under autocast narrower arguments are widened.

#include <ATen/autocast_mode.h>

#include "torch/operator.h"

namespace pyhybrid {
namespace {

class Autocast final : public c10::OperatorKernel {
 public:
  explicit Autocast(const Operator& op) : name_(op.name), in_low_precision_(op.in_low_precision) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet,
                  torch::jit::Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    Call call;
    call.arguments = torch::jit::pop(*stack, handle.schema().arguments().size());
    for (auto& argument : call.arguments) {
      if (argument.isTensor() && c10::isReducedFloatingType(argument.toTensor().scalar_type()))
        argument = argument.toTensor().to(at::kFloat);
    }
    if (in_low_precision_ && call[0].scalar_type() == at::kFloat) {
      const auto type = at::autocast::get_autocast_dtype(call[0].device().type());
      stack->push_back(in_low_precision_(call, type).to(at::kFloat));
    } else {
      stack->push_back(call_operator(name_, std::move(call.arguments)));
    }
  }

 private:
  std::string name_;
  decltype(Operator::in_low_precision) in_low_precision_;
};

}  // namespace

void define_autocast(torch::Library& library, const Operator& op) {
  for (const auto key : {c10::DispatchKey::AutocastCPU, c10::DispatchKey::AutocastCUDA}) {
    library.impl(op.name.c_str(), torch::dispatch(key, torch::CppFunction::makeFromBoxedFunctor(
                                                           std::make_unique<Autocast>(op))));
  }
}

}  // namespace pyhybrid

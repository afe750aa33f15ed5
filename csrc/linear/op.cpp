#include <ATen/ops/linear.h>
#include <ATen/ops/silu.h>

#include "linear/linear.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kWeight, kBias, kActivate };

// Differentiating these takes two products, where the kernel on dual numbers would take nine.
Tensor composed_gradient(const Call& call, Index position) {
  const Tensor x = call[kX], grad = call.out;
  const bool activate = call.arguments[kActivate].toBool();
  const c10::IValue none;
  if (position == kBias) return grad.sum(0);
  if (position == kWeight)
    return grad.t().mm(activate ? call_operator("silu", {x, none, none}).toTensor() : x);
  const Tensor of_input =
      call_operator("linear", {grad, call[kWeight].t(), none, false}).toTensor();
  if (!activate) return of_input;
  return call_operator("silu_backward", {of_input, std::vector<Index>{0}, x, none, none})
      .toTensorVector()[0];
}

// Through torch, whose product runs on the matrix units.
Tensor in_low_precision(const Call& call, at::ScalarType type) {
  const Tensor x = call.arguments[kActivate].toBool() ? at::silu(call[kX]) : call[kX];
  const Tensor bias = call[kBias].defined() ? call[kBias].to(type) : Tensor();
  return at::linear(x.to(type), call[kWeight].to(type), bias);
}

const bool kDefined = define({
    "linear",
    "Tensor x, Tensor weight, Tensor? bias, bool activate",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX], weight = call[kWeight], bias = call[kBias];
      check_shape("weight", weight, {kAny, kAny}, x.scalar_type());
      check_shape("x", x, {kAny, weight.sym_size(1)}, x.scalar_type());
      if (bias.defined()) check_shape("bias", bias, {weight.sym_size(0)}, x.scalar_type());
      return {x.sym_size(0), weight.sym_size(0)};
    },
    kernels<Linear>([]<class T>(const Call& call) -> LinearArguments<T> {
      return {call.operand<T>(kX), call.operand<T>(kWeight), call.operand<T>(kBias),
              call.arguments[kActivate].toBool(), call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{real({kEdges, kWidth}), real({kNodes, kWidth}), real({kNodes}), true},
              {real({kNodes, kEdges}), real({3, kEdges}), {}, false}};
    },
    composed_gradient,
    in_low_precision,
});

}  // namespace
}  // namespace pyhybrid

#include "linear/linear.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kWeight, kBias, kActivate };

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
    on_cpu<Linear>([]<class T>(const Call& call) -> LinearArguments<T> {
      return {call.operand<T>(kX), call.operand<T>(kWeight), call.operand<T>(kBias),
              call.arguments[kActivate].toBool(), call.result<T>()};
    }),
});

}  // namespace
}  // namespace pyhybrid

#include "dropout/dropout.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kSeed, kRate };

const bool kDefined = define({
    "dropout",
    "Tensor x, Tensor seed, float rate",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX];
      const double rate = call.arguments[kRate].toDouble();
      check_shape("x", x, {kAny, kAny}, x.scalar_type());
      check_shape("seed", call[kSeed], {1}, at::kLong);
      TORCH_CHECK_VALUE(0 <= rate && rate < 1, "rate must be from 0 to below 1, not ", rate);
      return x.sym_sizes().vec();
    },
    kernels<Dropout>([]<class T>(const Call& call) -> DropoutArguments<T> {
      return {call.operand<T>(kX), call.indices(kSeed), call.arguments[kRate].toDouble(),
              call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{real({kNodes, kWidth}), offsets().slice(0, -1), 0.3}};
    },
});

}  // namespace
}  // namespace pyhybrid

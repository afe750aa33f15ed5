#include "norm/norm.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kWeight, kBias };

const bool kDefined = define({
    "layer_norm",
    "Tensor x, Tensor weight, Tensor bias",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX];
      check_shape("x", x, {kAny, kAny}, x.scalar_type());
      check_shape("weight", call[kWeight], {x.sym_size(1)}, x.scalar_type());
      check_shape("bias", call[kBias], {x.sym_size(1)}, x.scalar_type());
      return x.sym_sizes().vec();
    },
    kernels<Norm>([]<class T>(const Call& call) -> NormArguments<T> {
      return {call.operand<T>(kX), call.operand<T>(kWeight), call.operand<T>(kBias),
              call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{real({kEdges, kWidth}), real({kWidth}), real({kWidth}, 1)}};
    },
});

}  // namespace
}  // namespace pyhybrid

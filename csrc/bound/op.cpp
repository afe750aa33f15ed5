#include "bound/bound.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kChange };

const bool kDefined = define({
    "bounded_sum",
    "Tensor x, Tensor change",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX];
      check_shape("x", x, {kAny, kAny}, x.scalar_type());
      check_shape("change", call[kChange], x.sym_sizes(), x.scalar_type());
      return x.sym_sizes().vec();
    },
    kernels<Bound>([]<class T>(const Call& call) -> BoundArguments<T> {
      return {call.operand<T>(kX), call.operand<T>(kChange), call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{5 * real({kNodes, kWidth}), real({kNodes, kWidth}, 1)}};
    },
});

}  // namespace
}  // namespace pyhybrid

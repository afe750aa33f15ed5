#include "silu/silu.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kFactor, kAddend };

const bool kDefined = define({
    "silu",
    "Tensor x, Tensor? factor, Tensor? addend",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX], factor = call[kFactor], addend = call[kAddend];
      check_shape("x", x, {kAny, kAny}, x.scalar_type());
      if (factor.defined()) check_shape("factor", factor, x.sym_sizes(), x.scalar_type());
      if (addend.defined()) check_shape("addend", addend, x.sym_sizes(), x.scalar_type());
      return x.sym_sizes().vec();
    },
    kernels<Silu>([]<class T>(const Call& call) -> SiluArguments<T> {
      return {call.operand<T>(kX), call.operand<T>(kFactor), call.operand<T>(kAddend),
              call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{9 * real({kNodes, kWidth}), real({kNodes, kWidth}, 1), real({kNodes, kWidth}, 2)}};
    },
});

}  // namespace
}  // namespace pyhybrid

#include "pools/pools.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kPtr, kSumScale };

const bool kDefined = define({
    "pools",
    "Tensor x, Tensor ptr, float sum_scale",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX];
      check_shape("x", x, {kAny, kAny}, x.scalar_type());
      check_shape("ptr", call[kPtr], {kAny}, at::kLong);
      return {call[kPtr].sym_size(0) - 1, x.sym_size(1) * 3};
    },
    kernels<Pools>([]<class T>(const Call& call) -> PoolsArguments<T> {
      call.check_offsets("ptr", kPtr, call[kX].size(0));
      return {call.operand<T>(kX), call.indices(kPtr), call.out.size(0),
              call.arguments[kSumScale].toDouble(), call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{real({kEdges, kWidth}), offsets(), 0.3}};
    },
});

}  // namespace
}  // namespace pyhybrid

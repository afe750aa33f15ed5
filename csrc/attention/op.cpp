#include "attention/attention.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kQ, kK, kV, kPtr };

const bool kDefined = define({
    "segment_attention",
    "Tensor q, Tensor k, Tensor v, Tensor ptr",
    [](const Call& call) -> Shape {
      const Tensor q = call[kQ];
      check_shape("q", q, {kAny, kAny, kAny}, q.scalar_type());
      check_shape("k", call[kK], q.sym_sizes(), q.scalar_type());
      check_shape("v", call[kV], q.sym_sizes(), q.scalar_type());
      check_shape("ptr", call[kPtr], {kAny}, at::kLong);
      return q.sym_sizes().vec();
    },
    on_cpu<Attention>([]<class T>(const Call& call) -> AttentionArguments<T> {
      const Tensor q = call[kQ];
      check_offsets("ptr", call[kPtr], q.size(0));
      return {call.operand<T>(kQ),    call.operand<T>(kK), call.operand<T>(kV), call.indices(kPtr),
              call[kPtr].size(0) - 1, q.size(1),           q.size(2),           call.result<T>()};
    }),
});

}  // namespace
}  // namespace pyhybrid

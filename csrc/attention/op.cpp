#include "attention/attention.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

template <class T>
AttentionArguments<T> arguments(const Call& call, Operand<T> q, Operand<T> k, Operand<T> v) {
  const size_t ptr = call.arguments.size() - 1;
  call.check_offsets("ptr", ptr, q.value.rows);
  return {q,
          k,
          v,
          call.indices(ptr),
          call[ptr].size(0) - 1,
          call.out.size(1),
          call.out.size(2),
          call.result<T>()};
}

// A width for each way in which the GPU's kernel reads a head.
Examples examples(bool packed) {
  Examples all;
  for (const Index width : {3, 6, 8, 11, 14, 36}) {
    const Tensor ptr = example::offsets().slice(0, 0, 10);
    const Tensor qkv = 4 * example::real({ptr[-1].item<Index>(), 3, 3, width});
    if (packed) all.push_back({qkv, ptr});
    if (!packed) all.push_back({qkv.select(1, 0), qkv.select(1, 1), qkv.select(1, 2), ptr});
  }
  return all;
}

const bool kDefined = define({
    "segment_attention",
    "Tensor q, Tensor k, Tensor v, Tensor ptr",
    [](const Call& call) -> Shape {
      const Tensor q = call[0];
      check_shape("q", q, {kAny, kAny, kAny}, q.scalar_type());
      check_shape("k", call[1], q.sym_sizes(), q.scalar_type());
      check_shape("v", call[2], q.sym_sizes(), q.scalar_type());
      check_shape("ptr", call[3], {kAny}, at::kLong);
      return q.sym_sizes().vec();
    },
    kernels<Attention>([]<class T>(const Call& call) {
      return arguments(call, call.operand<T>(0), call.operand<T>(1), call.operand<T>(2));
    }),
    [] { return examples(false); },
});

// With q, k and v in one tensor, their gradients need not be joined afterwards.
const bool kPackedDefined = define({
    "packed_attention",
    "Tensor qkv, Tensor ptr",
    [](const Call& call) -> Shape {
      const Tensor qkv = call[0];
      check_shape("qkv", qkv, {kAny, 3, kAny, kAny}, qkv.scalar_type());
      check_shape("ptr", call[1], {kAny}, at::kLong);
      return {qkv.sym_size(0), qkv.sym_size(2), qkv.sym_size(3)};
    },
    kernels<Attention>([]<class T>(const Call& call) {
      const auto third = [qkv = call.operand<T>(0)](Index i) -> Operand<T> {
        const Index width = qkv.value.columns / 3;
        return {qkv.value.column_range(i * width, width),
                qkv.grad ? qkv.grad.column_range(i * width, width) : qkv.grad};
      };
      return arguments(call, third(0), third(1), third(2));
    }),
    [] { return examples(true); },
});

}  // namespace
}  // namespace pyhybrid

#include "degree_linear/degree_linear.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kX, kMessages, kReceiver, kWeight, kBias, kOffsets, kMeanLogDegree, kMeanDegree };

const bool kDefined = define({
    "degree_linear",
    "Tensor x, Tensor messages, Tensor receiver, Tensor weight, Tensor bias, "
    "Tensor offsets, float mean_log_degree, float mean_degree",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX], messages = call[kMessages], weight = call[kWeight];
      check_shape("x", x, {kAny, kAny}, x.scalar_type());
      check_shape("messages", messages, {x.sym_size(0), x.sym_size(1) * kStatistics},
                  x.scalar_type());
      check_shape("weight", weight, {kAny, x.sym_size(1) * (1 + kScalers * kStatistics)},
                  x.scalar_type());
      check_shape("receiver", call[kReceiver], {x.sym_size(1), x.sym_size(1) + 1}, x.scalar_type());
      check_shape("bias", call[kBias], {weight.sym_size(0)}, x.scalar_type());
      check_shape("offsets", call[kOffsets], {x.sym_size(0) + 1}, at::kLong);
      return {x.sym_size(0), weight.sym_size(0)};
    },
    kernels<DegreeLinear>([]<class T>(const Call& call) -> DegreeLinearArguments<T> {
      call.check_offsets("offsets", kOffsets, kAny);
      return {call.operand<T>(kX),
              call.operand<T>(kMessages),
              call.operand<T>(kReceiver),
              call.operand<T>(kWeight),
              call.operand<T>(kBias),
              call.indices(kOffsets),
              call.arguments[kMeanLogDegree].toDouble(),
              call.arguments[kMeanDegree].toDouble(),
              call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{real({kNodes, 17}), real({kNodes, 4 * 17}), real({17, 18}), real({kWidth, 17 * 17}),
               real({kWidth}), offsets(), 1.1, 2.2}};
    },
});

}  // namespace
}  // namespace pyhybrid

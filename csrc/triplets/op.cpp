#include "torch/operator.h"
#include "triplets/triplets.h"

namespace pyhybrid {
namespace {

enum { kX, kRadial, kWeight, kIncoming, kOutgoing, kLengths, kSenders, kOffsets };

const bool kDefined = define({
    "triplets",
    "Tensor x, Tensor radial, Tensor weight, Tensor incoming, Tensor outgoing, Tensor lengths, "
    "Tensor senders, Tensor offsets",
    [](const Call& call) -> Shape {
      const Tensor x = call[kX], radial = call[kRadial];
      const auto type = x.scalar_type();
      check_shape("x", x, {kAny, kAny}, type);
      const auto edges = x.sym_size(0);
      check_shape("radial", radial, {edges, kAny, kAny}, type);
      check_shape("weight", call[kWeight], {radial.sym_size(1) * radial.sym_size(2), x.sym_size(1)},
                  type);
      for (const auto position : {kIncoming, kOutgoing})
        check_shape("directions", call[position], {edges, 3}, type);
      check_shape("lengths", call[kLengths], {edges, 1}, type);
      check_shape("senders", call[kSenders], {edges}, at::kLong);
      check_shape("offsets", call[kOffsets], {kAny}, at::kLong);
      return x.sym_sizes().vec();
    },
    on_cpu<Triplets>([]<class T>(const Call& call) -> TripletArguments<T> {
      const Index nodes = call[kOffsets].size(0) - 1;
      check_offsets("offsets", call[kOffsets], call[kX].size(0));
      check_indices("senders", call[kSenders], nodes);
      if (call.gradients[kLengths].defined()) call.gradients[kLengths].zero_();
      return {call.operand<T>(kX),
              call.operand<T>(kRadial),
              call.operand<T>(kWeight),
              call.operand<T>(kIncoming),
              call.operand<T>(kOutgoing),
              call.operand<T>(kLengths).value,
              call.indices(kSenders),
              call.indices(kOffsets),
              nodes,
              call[kRadial].size(1),
              call.result<T>()};
    }),
});

}  // namespace
}  // namespace pyhybrid

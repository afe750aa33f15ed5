#include "graph/by_sender.h"
#include "triplets/triplets.h"

namespace pyhybrid {
namespace {

enum { kX, kRadial, kWeight, kIncoming, kOutgoing, kLengths, kSenders, kOffsets, kBySender };

const bool kDefined = define({
    "triplets",
    "Tensor x, Tensor radial, Tensor weight, Tensor incoming, Tensor outgoing, Tensor lengths, "
    "Tensor senders, Tensor offsets, Tensor? by_sender=None",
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
    kernels<Triplets>([]<class T>(const Call& call) -> TripletArguments<T> {
      const Index nodes = call[kOffsets].size(0) - 1;
      call.check_offsets("offsets", kOffsets, call[kX].size(0));
      call.check_indices("senders", kSenders, nodes);
      if (call.gradients[kLengths].defined()) call.gradients[kLengths].zero_();
      return {call.operand<T>(kX),
              call.operand<T>(kRadial),
              call.operand<T>(kWeight),
              call.operand<T>(kIncoming),
              call.operand<T>(kOutgoing),
              call.operand<T>(kLengths).value,
              call.indices(kSenders),
              call.indices(kOffsets),
              by_sender_of(call, kSenders, kOffsets, kBySender),
              nodes,
              call[kRadial].size(1),
              call.result<T>()};
    }),
    []() -> Examples {
      using namespace example;
      return {{real({kEdges, kWidth}),
               real({kEdges, 3, 2}),
               real({6, kWidth}),
               real({kEdges, 3}),
               real({kEdges, 3}),
               real({kEdges, 1}) + 1,
               senders(),
               offsets(),
               {}}};
    },
});

}  // namespace
}  // namespace pyhybrid

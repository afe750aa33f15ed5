#include "painn_update/painn_update.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kMixed, kScalars };

// `scalar_parts` and `out_parts` are widths in multiples of the number of channels.
template <template <Isa, class> class Kernel>
bool define_step(const char* name, Index scalar_parts, Index out_parts) {
  return define({
      name,
      "Tensor mixed, Tensor scalars",
      [=](const Call& call) -> Shape {
        const Tensor mixed = call[kMixed];
        check_shape("mixed", mixed, {kAny, 3, kAny}, mixed.scalar_type());
        const auto nodes = mixed.sym_size(0), width = mixed.sym_size(2) / 2;
        check_shape("mixed", mixed, {nodes, 3, width * 2}, mixed.scalar_type());
        check_shape("scalars", call[kScalars], {nodes, width * scalar_parts}, mixed.scalar_type());
        return {nodes, width * out_parts};
      },
      kernels<Kernel>([]<class T>(const Call& call) -> UpdateArguments<T> {
        return {call.operand<T>(kMixed), call.operand<T>(kScalars), call[kMixed].size(2) / 2,
                call.result<T>()};
      }),
      [=]() -> Examples {
        using namespace example;
        return {{real({kNodes, 3, 2 * kWidth}), real({kNodes, scalar_parts * kWidth})}};
      },
  });
}

const bool kDefined = define_step<AppendLengths>("append_lengths", 1, 2) &&
                      define_step<GateVectors>("gate_vectors", 3, 4);

}  // namespace
}  // namespace pyhybrid

#include "messages/messages.h"
#include "torch/operator.h"

namespace pyhybrid {
namespace {

enum { kNodes, kVectors, kEdges, kGeometry, kWeight, kSenders, kOffsets, kRule };

// The columns of a rule's tensors, in multiples of the width, but for `geometry`. Zero: absent.
struct Layout {
  std::string_view name;
  Rule rule;
  Index nodes, vectors, geometry, filter, out;
};

constexpr Layout kLayouts[] = {
    {"pna", Rule::pna, 1, 0, 0, 1, 4},
    {"painn", Rule::painn, 3, 3, 3, 3, 4},
};

const Layout& layout_of(const Call& call) {
  const std::string& name = call.arguments[kRule].toStringRef();
  const auto found = std::ranges::find(kLayouts, name, &Layout::name);
  TORCH_CHECK_VALUE(found != std::end(kLayouts), "unknown message rule '", name, "'");
  return *found;
}

Shape check(const Call& call) {
  const Layout& layout = layout_of(call);
  const auto type = call[kNodes].scalar_type();
  check_shape("nodes", call[kNodes], {kAny, kAny}, type);
  check_shape("edges", call[kEdges], {kAny, kAny}, type);
  const auto nodes = call[kNodes].sym_size(0), edges = call[kEdges].sym_size(0);
  const auto width = call[kNodes].sym_size(1) / layout.nodes;
  const auto check_if = [&](bool used, const char* name, const Tensor& tensor, const Shape& shape) {
    TORCH_CHECK_VALUE(used == tensor.defined(), layout.name, used ? " needs " : " takes no ", name);
    if (used) check_shape(name, tensor, shape, type);
  };
  check_shape("nodes", call[kNodes], {nodes, width * layout.nodes}, type);
  check_if(layout.vectors, "vectors", call[kVectors], {nodes, layout.vectors, width});
  check_if(layout.geometry, "geometry", call[kGeometry], {edges, layout.geometry});
  check_shape("weight", call[kWeight], {width * layout.filter, call[kEdges].sym_size(1)}, type);
  check_shape("senders", call[kSenders], {edges}, at::kLong);
  check_shape("offsets", call[kOffsets], {nodes + 1}, at::kLong);
  return {nodes, width * layout.out};
}

const bool kDefined = define({
    "messages",
    "Tensor nodes, Tensor? vectors, Tensor edges, Tensor? geometry, Tensor weight, "
    "Tensor senders, Tensor offsets, str rule",
    check,
    on_cpu<Messages>([]<class T>(const Call& call) -> MessageArguments<T> {
      const Layout& layout = layout_of(call);
      check_indices("senders", call[kSenders], call[kNodes].size(0));
      check_offsets("offsets", call[kOffsets], call[kEdges].size(0));
      return {layout.rule,
              call.operand<T>(kNodes),
              call.operand<T>(kVectors),
              call.operand<T>(kEdges),
              call.operand<T>(kGeometry),
              call.operand<T>(kWeight),
              call.indices(kSenders),
              call.indices(kOffsets),
              call[kNodes].size(1) / layout.nodes,
              call.result<T>()};
    }),
});

}  // namespace
}  // namespace pyhybrid

#include "graph/by_sender.h"
#include "messages/messages.h"

namespace pyhybrid {
namespace {

enum {
  kNodes,
  kVectors,
  kEdges,
  kGeometry,
  kWeight,
  kParameters,
  kSenders,
  kOffsets,
  kRule,
  kBySender
};

// A size of `widths` times the width, plus `more`.
struct Size {
  Index widths = 0, more = 0;

  c10::SymInt operator()(const c10::SymInt& width) const { return width * widths + more; }
  explicit operator bool() const { return widths || more; }
};

// The columns of a rule's tensors, and the rows of its weight and parameters. None: it is absent.
struct Layout {
  std::string_view name;
  Rule rule;
  Size nodes, vectors, geometry, weight, parameters, out;
};

constexpr Size kNone, kWithGeometry{0, kGeometryColumns};
constexpr Layout kLayouts[] = {
    {"gat", Rule::gat, {2}, kNone, kNone, {1}, {0, 1}, {1}},
    {"gine", Rule::gine, {1}, kNone, kNone, {1}, kNone, {1}},
    {"pna", Rule::pna, {1}, kNone, kNone, {1}, kNone, {4}},
    {"cgcnn", Rule::cgcnn, {4}, kNone, kNone, {2}, kNone, {1}},
    {"schnet", Rule::schnet, {1}, kNone, kWithGeometry, {1}, {1, 1}, {1}},
    {"egnn", Rule::egnn, {2}, {0, 3}, kWithGeometry, {1}, {2, 4}, {1, 3}},
    {"egnn_last", Rule::egnn, {2}, {0, 3}, kWithGeometry, {1}, {1, 2}, {1}},
    {"painn", Rule::painn, {3}, {3}, kWithGeometry, {3}, kNone, {4}},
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
  const auto width = call[kNodes].sym_size(1) / layout.nodes.widths;
  const auto check_if = [&](Size used, const char* name, const Tensor& tensor, const Shape& shape) {
    TORCH_CHECK_VALUE(bool(used) == tensor.defined(), layout.name, used ? " needs " : " takes no ",
                      name);
    if (used) check_shape(name, tensor, shape, type);
  };
  check_shape("nodes", call[kNodes], {nodes, layout.nodes(width)}, type);
  check_if(layout.vectors, "vectors", call[kVectors], {nodes, layout.vectors(width)});
  check_if(layout.geometry, "geometry", call[kGeometry], {edges, layout.geometry(width)});
  check_if(layout.parameters, "parameters", call[kParameters], {layout.parameters(width), width});
  check_shape("weight", call[kWeight], {layout.weight(width), call[kEdges].sym_size(1)}, type);
  check_shape("senders", call[kSenders], {edges}, at::kLong);
  check_shape("offsets", call[kOffsets], {nodes + 1}, at::kLong);
  return {nodes, layout.out(width)};
}

Examples examples() {
  Examples all;
  for (const Layout& layout : kLayouts) {
    const auto size = [](Size size) { return size(example::kWidth).expect_int(); };
    const auto real = [&](Index rows, Size columns) {
      return rows && columns ? c10::IValue(example::real({rows, size(columns)})) : c10::IValue();
    };
    all.push_back({real(example::kNodes, layout.nodes),
                   real(example::kNodes, layout.vectors),
                   real(example::kEdges, {0, 5}),
                   real(example::kEdges, layout.geometry),
                   real(size(layout.weight), {0, 5}),
                   real(size(layout.parameters), {1}),
                   example::senders(),
                   example::offsets(),
                   std::string(layout.name),
                   {}});
  }
  return all;
}

const bool kDefined = define({
    "messages",
    "Tensor nodes, Tensor? vectors, Tensor edges, Tensor? geometry, Tensor weight, "
    "Tensor? parameters, Tensor senders, Tensor offsets, str rule, Tensor? by_sender=None",
    check,
    kernels<Messages>([]<class T>(const Call& call) -> MessageArguments<T> {
      const Layout& layout = layout_of(call);
      call.check_indices("senders", kSenders, call[kNodes].size(0));
      call.check_offsets("offsets", kOffsets, call[kEdges].size(0));
      return {layout.rule,
              call.operand<T>(kNodes),
              call.operand<T>(kVectors),
              call.operand<T>(kEdges),
              call.operand<T>(kGeometry),
              call.operand<T>(kWeight),
              call.operand<T>(kParameters),
              call.indices(kSenders),
              call.indices(kOffsets),
              by_sender_of(call, kSenders, kOffsets, kBySender),
              call[kNodes].size(1) / layout.nodes.widths,
              call.result<T>()};
    }),
    examples,
});

}  // namespace
}  // namespace pyhybrid

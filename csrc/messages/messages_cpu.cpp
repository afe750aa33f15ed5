// The loop that all rules share: filters for a span of edges, the rule, and in the backward pass
// the gradients of what made the filters.

#include "common/parallel.h"
#include "messages/cgcnn.h"
#include "messages/egnn.h"
#include "messages/gat.h"
#include "messages/gine.h"
#include "messages/messages.h"
#include "messages/painn.h"
#include "messages/pna.h"
#include "messages/schnet.h"
#include "messages/with_rule.h"

namespace pyhybrid {
namespace {

constexpr Index kNodesAhead = 16, kSpanEdges = 2 * kTileRows;

// For the receivers [begin, end).
template <class T>
Context<T> context_for(const MessageArguments<T>& a, Index begin, Index end) {
  const Index rows = a.parameters.value.rows;
  Context<T> context{a, kSpanEdges, {rows, a.width}, {rows, a.width}, {}, {}, {}};
  copy_in(context.parameters, a.parameters.value);
  for (Index node = begin; node < end; ++node) {
    context.most_edges = std::max(context.most_edges, a.offsets[node + 1] - a.offsets[node]);
  }
  if (!a.out.grad && !is_two_way(a.rule)) return context;
  Index low = begin, high = end;
  for (Index edge = a.offsets[begin]; edge < a.offsets[end]; ++edge) {
    low = std::min(low, a.senders[edge]);
    high = std::max(high, a.senders[edge] + 1);
  }
  context.node_grad = {a.nodes.grad, a.nodes.value.columns, low, begin, end, high};
  context.vector_grad = {a.vectors.grad, a.vectors.value.columns, low, begin, end, high};
  context.out = {a.out.value, a.out.value.columns, low, begin, end, high};
  return context;
}

template <class T>
class Filters {
 public:
  explicit Filters(const MessageArguments<T>& a)
      : a_(a),
        parts_(a.weight.value.rows / std::max<Index>(a.width, 1)),
        weight_(parts_ * padded<T>(a.width), a.edges.value.columns) {
    for (Index part = 0; part < parts_; ++part) {
      copy_in(weight_.row_range(part * padded<T>(a.width), a.width),
              a.weight.value.row_range(part * a.width, a.width));
    }
    transposed_ = transposed_copy<T>(weight_.column_range(0, a.edges.value.columns));
  }

  // With each part padded, as in the filters.
  Input<T> weight() const { return weight_; }

  Partition receivers() const {
    const Index per_edge = weight_.rows * (weight_.columns + a_.parameters.value.rows + 8);
    return {a_.nodes.value.rows, [&](Index node) { return (a_.offsets[node] + node) * per_edge; }};
  }

  // Calls body(span, its rows of the edges) for the receivers [begin, end).
  void sweep(Index begin, Index end, Index most_edges,
             const std::function<void(const Span<T>&, const Operand<T>&)>& body) const {
    const Index* offsets = a_.offsets;
    const Input<T> nodes = a_.nodes.value;
    const Tile<T> filters(most_edges, weight_.rows);
    Lookahead lookahead;
    for (Index node = begin, stop; node < end; node = stop) {
      const Index first = offsets[node];
      for (stop = node + 1; stop < end && offsets[stop + 1] - first <= kSpanEdges;) ++stop;
      const Index count = offsets[stop] - first;
      const Operand<T> edges = a_.edges.row_range(first, count);
      lookahead.clear();
      lookahead.add(nodes, node + kNodesAhead, stop - node);  // senders tend to lie near receivers
      multiply(filters, as_is(edges.value), transposed_, {}, &lookahead);
      body({node, stop, offsets, a_.senders + first, filters.row_range(0, count),
            a_.geometry.row_range(first, count)},
           edges);
    }
  }

  // From a sum with a row per edge feature and the filters' columns.
  void write_weight_grad(Input<T> sums) const {
    for (Index part = 0; part < parts_; ++part) {
      transpose(a_.weight.grad.row_range(part * a_.width, a_.width),
                sums.column_range(part * padded<T>(a_.width), a_.width));
    }
  }

 private:
  const MessageArguments<T>& a_;
  Index parts_;
  Tile<T> weight_, transposed_;
};

}  // namespace

template <Isa isa, class T>
void Messages<isa, T>::forward(const MessageArguments<T>& a) {
  const Filters<T> filters(a);
  const Partition parts = filters.receivers();
  std::vector<Context<T>> contexts(parts.size());
  parts.run([&](Index part, Index begin, Index end) {
    const Context<T>& context = contexts[part] = context_for(a, begin, end);
    with_rule<T>(
        a.rule,
        [&](const auto& rule) {
          filters.sweep(begin, end, context.most_edges,
                        [&](const Span<T>& span, const Operand<T>&) { rule.forward(span); });
        },
        context);
  });
  for (const Context<T>& context : contexts) context.out.add_others();
}

template <Isa isa, class T>
void Messages<isa, T>::backward(const MessageArguments<T>& a) {
  const Filters<T> filters(a);
  const Partition parts = filters.receivers();
  std::vector<Context<T>> contexts(parts.size());
  std::vector<Tile<T>> weight_sums(parts.size()), parameter_sums;

  parts.run([&](Index part, Index begin, Index end) {
    const Context<T>& context = contexts[part] = context_for(a, begin, end);
    const Tile<T>& sums = weight_sums[part] = Tile<T>(a.edges.value.columns, filters.weight().rows);
    with_rule<T>(
        a.rule,
        [&](const auto& rule) {
          filters.sweep(begin, end, context.most_edges,
                        [&](const Span<T>& span, const Operand<T>& edges) {
                          clear(span.geometry.grad);
                          rule.backward(span);
                          if (a.weight.grad)
                            multiply(sums, transposed(edges.value), span.filters, sums);
                          if (edges.grad)
                            multiply(edges.grad, as_is(span.filters), filters.weight());
                        });
        },
        context);
  });

  for (Context<T>& context : contexts) {
    context.node_grad.add_others();
    context.vector_grad.add_others();
    parameter_sums.push_back(std::move(context.parameter_sums));
  }
  copy_out(a.parameters.grad, sum_of(parameter_sums));
  if (a.weight.grad) filters.write_weight_grad(sum_of(weight_sums));
}

PYHYBRID_INSTANTIATE(Messages);

}  // namespace pyhybrid

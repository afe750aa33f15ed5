// The loop that all rules share: filters for a tile of edges, the rule for each of their
// receivers, and in the backward pass the gradients of what made the filters.

#include "common/multiply.h"
#include "common/parallel.h"
#include "messages/messages.h"
#include "messages/painn.h"
#include "messages/pna.h"

namespace pyhybrid {
namespace {

constexpr Index kNodesAhead = 16;

template <class T, class Body>
void with_rule(Rule rule, Body body) {
  switch (rule) {
    case Rule::pna:
      return body(Pna<T>{});
    case Rule::painn:
      return body(Painn<T>{});
  }
}

template <class T>
class Filters {
 public:
  explicit Filters(const MessageArguments<T>& a)
      : a_(a),
        parts_(a.weight.value.rows / std::max<Index>(a.width, 1)),
        weight_(parts_ * padded<T>(a.width), a.edges.value.columns),
        transposed_(a.edges.value.columns, weight_.rows) {
    for (Index part = 0; part < parts_; ++part) {
      copy_in(weight_.row_range(part * padded<T>(a.width), a.width),
              a.weight.value.row_range(part * a.width, a.width));
    }
    transpose(transposed_, weight_.column_range(0, transposed_.rows));
  }

  // With each part padded, as in the filters.
  Input<T> weight() const { return weight_; }

  Partition receivers() const {
    const Index per_edge = weight_.rows * (weight_.columns + 8);
    return {a_.nodes.value.rows, [&](Index node) { return (a_.offsets[node] + node) * per_edge; }};
  }

  // Calls each_node(inbox) for the receivers [begin, end), and after each tile of them
  // each_tile(first edge, filters).
  template <class EachNode, class EachTile>
  void sweep(Index begin, Index end, EachNode each_node, EachTile each_tile) const {
    const Index* offsets = a_.offsets;
    Tile<T> filters(kTileRows, weight_.rows);
    for (Index node = begin; node < end;) {
      const Index first_edge = offsets[node];
      Index stop = node + 1;
      while (stop < end && offsets[stop + 1] - first_edge <= kTileRows) ++stop;
      const Index edges = offsets[stop] - first_edge;
      if (edges > filters.rows) filters = Tile<T>(edges, weight_.rows);
      multiply(filters, as_is(a_.edges.value.row_range(first_edge, edges)), transposed_);
      for (; node < stop; ++node) {
        // Senders tend to lie near their receivers.
        if (node + kNodesAhead < a_.nodes.value.rows)
          prefetch(a_.nodes.value.row_range(node + kNodesAhead, 1));
        const Index first = offsets[node], size = offsets[node + 1] - first;
        each_node(Inbox<T>{node, first, size, a_.senders + first,
                           filters.row_range(first - first_edge, size)});
      }
      each_tile(first_edge, filters.row_range(0, edges));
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

template <class T>
NodeGradients<T> gradients_for(const MessageArguments<T>& a, Index begin, Index end) {
  Index low = begin, high = end;
  for (Index edge = a.offsets[begin]; edge < a.offsets[end]; ++edge) {
    low = std::min(low, a.senders[edge]);
    high = std::max(high, a.senders[edge] + 1);
  }
  return {{a.nodes, low, begin, end, high}, {a.vectors, low, begin, end, high}};
}

}  // namespace

template <Isa isa, class T>
void Messages<isa, T>::forward(const MessageArguments<T>& a) {
  const Filters<T> filters(a);
  with_rule<T>(a.rule, [&](auto rule) {
    filters.receivers().run([&](Index, Index begin, Index end) {
      filters.sweep(
          begin, end, [&](const Inbox<T>& inbox) { rule.forward(a, inbox); },
          [](Index, Input<T>) {});
    });
  });
}

template <Isa isa, class T>
void Messages<isa, T>::backward(const MessageArguments<T>& a) {
  const Filters<T> filters(a);
  const Partition parts = filters.receivers();
  std::vector<NodeGradients<T>> gradients(parts.size());
  std::vector<Tile<T>> weight_sums(parts.size());

  parts.run([&](Index part, Index begin, Index end) {
    gradients[part] = gradients_for(a, begin, end);
    weight_sums[part] = Tile<T>(a.edges.value.columns, filters.weight().rows);
    const auto each_tile = [&](Index first_edge, Input<T> grad) {
      if (a.weight.grad) {
        const Input<T> edges = a.edges.value.row_range(first_edge, grad.rows);
        multiply(weight_sums[part], transposed(edges), grad, weight_sums[part]);
      }
      if (a.edges.grad)
        multiply(a.edges.grad.row_range(first_edge, grad.rows), as_is(grad), filters.weight());
    };
    with_rule<T>(a.rule, [&](auto rule) {
      filters.sweep(
          begin, end, [&](const Inbox<T>& inbox) { rule.backward(a, inbox, gradients[part]); },
          each_tile);
    });
  });

  for (const auto& gradient : gradients) {
    gradient.nodes.add_others();
    gradient.vectors.add_others();
  }
  if (a.weight.grad) filters.write_weight_grad(sum_of(weight_sums));
}

PYHYBRID_INSTANTIATE(Messages);

}  // namespace pyhybrid

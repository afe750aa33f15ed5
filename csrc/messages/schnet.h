// SchNet, two-way: the sum over neighbours j of nodes_j * layer(softplus(filter) - log 2) *
// envelope. The parameters are the layer's.
#pragma once

#include "common/activate.h"
#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Schnet {
  const Context<T>& context;
  EdgeLayer<T> layer{context, 0};
  Tile<T> outputs = context.edge_tile(), slopes = context.edge_tile();

  void generate(const Span<T>& span, T* kept_slopes) const {
    const auto shifted = [](Vec<T> x) PYHYBRID_INLINE { return shifted_softplus<T>(x); };
    activate(shifted, span.filters.data, span.filters.rows * span.filters.stride, span.filters.data,
             kept_slopes);
    layer.forward(outputs, span.filters);
  }

  void forward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value;
    generate(span, nullptr);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const Index ends[2] = {node, span.senders[edge]};
      const T *generated = outputs[edge], envelope = span.geometry.value[edge][kEnvelope];
      T* const out[2] = {context.out[ends[0]], context.out[ends[1]]};
      for_vectors<T>(nodes.columns, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> damped = load(generated + c) * envelope;
        for (int to = 0; to < 2; ++to)
          add_to(out[to] + c, damped * load(nodes[ends[1 - to]] + c, n), n);
      });
    });
  }

  void backward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value, grad = context.a.out.grad;
    generate(span, slopes.data);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const Index ends[2] = {node, span.senders[edge]};
      const T envelope = span.geometry.value[edge][kEnvelope];
      T *const generated = outputs[edge], *const node_grad[2] = {context.node_grad[ends[0]],
                                                                 context.node_grad[ends[1]]};
      Vec<T> of_envelope{};
      for_vectors<T>(nodes.columns, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> undamped = load(generated + c), damped = undamped * envelope;
        Vec<T> of_damped{};
        for (int to = 0; to < 2; ++to) {
          const Vec<T> g = load(grad[ends[to]] + c, n);
          of_damped += g * load(nodes[ends[1 - to]] + c, n);
          add_to(node_grad[1 - to] + c, g * damped, n);
        }
        of_envelope += of_damped * undamped;
        store(generated + c, of_damped * envelope);
      });
      if (span.geometry.grad) span.geometry.grad[edge][kEnvelope] = lane_sum(of_envelope);
    });
    layer.backward(span.filters, span.filters, outputs.row_range(0, span.filters.rows));
    multiply_in_place(span.filters, slopes.data);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

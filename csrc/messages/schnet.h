// SchNet: the sum over senders j of nodes_j * layer(softplus(filter) - log 2) * envelope. The
// parameters are the layer's.
#pragma once

#include "common/activation.h"
#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Schnet {
  const Context<T>& context;
  EdgeLayer<T> layer{context, 0};
  Tile<T> outputs = context.edge_tile(), slopes = context.edge_tile();

  void generate(const Span<T>& span, T* kept_slopes) const {
    const auto shifted = [](Vec<T> x) PYHYBRID_INLINE {
      const Activated<T> f = softplus<T>(x);
      return Activated<T>{f.value - Real<T>(M_LN2), f.slope};
    };
    activate(shifted, span.filters.data, span.filters.rows * span.filters.stride, span.filters.data,
             kept_slopes);
    layer.forward(outputs, span.filters);
  }

  void forward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value, generated = outputs;
    generate(span, nullptr);
    span.sum_into(context.a.out.value, nodes.columns,
                  [&](Index, Index edge, Index c, Index n) PYHYBRID_INLINE {
                    return load(nodes[span.senders[edge]] + c, n) * load(generated[edge] + c) *
                           span.geometry.value[edge][kEnvelope];
                  });
  }

  void backward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value, grad = context.a.out.grad;
    generate(span, slopes.data);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const T *sent = nodes[span.senders[edge]], envelope = span.geometry.value[edge][kEnvelope];
      T *const generated = outputs[edge], *const sent_grad = context.node_grad[span.senders[edge]];
      Vec<T> of_envelope{};
      for_vectors<T>(nodes.columns, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> g = load(grad[node] + c, n), x = load(sent + c, n),
                     of_x = g * load(generated + c);
        of_envelope += of_x * x;
        add_to(sent_grad + c, of_x * envelope, n);
        store(generated + c, g * x * envelope);
      });
      if (span.geometry.grad) span.geometry.grad[edge][kEnvelope] = lane_sum(of_envelope);
    });
    layer.backward(span.filters, span.filters, outputs.row_range(0, span.filters.rows));
    multiply_in_place(span.filters, slopes.data);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

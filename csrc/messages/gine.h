// GINE: the sum over senders j of relu(nodes_j + filter).
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Gine {
  const Context<T>& context;

  void forward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value;
    span.sum_into(
        context.a.out.value, nodes.columns,
        [&](Index, Index edge, Index c, Index n) PYHYBRID_INLINE {
          return relu<T>(load(nodes[span.senders[edge]] + c, n) + load(span.filters[edge] + c));
        });
  }

  void backward(const Span<T> span) const {
    const Input<T> nodes = context.a.nodes.value, grad = context.a.out.grad;
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const Index sender = span.senders[edge];
      T *const filter = span.filters[edge], *const sent_grad = context.node_grad[sender];
      for_vectors<T>(nodes.columns, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> sum = load(nodes[sender] + c, n) + load(filter + c);
        const Vec<T> passed = relu_backward<T>(sum, load(grad[node] + c, n));
        store(filter + c, passed);
        add_to(sent_grad + c, passed, n);
      });
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

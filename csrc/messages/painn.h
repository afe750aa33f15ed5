// PaiNN. With [s, a, b] = nodes_j * filter * envelope, and the edge's direction d, the sum over
// senders j of [s, a v_j + b d]: a scalar part and three vector components.
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Painn {
  const Context<T>& context;

  void forward(const Span<T> span) const {
    const Index width = context.a.width, part = padded<T>(width);
    const Input<T> nodes = context.a.nodes.value, vectors = context.a.vectors.value;
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      T* const out = context.a.out.value[inbox.node];
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        Vec<T> sums[4] = {};
        for (Index edge = inbox.first; edge < inbox.end; ++edge) {
          const T *sent = nodes[span.senders[edge]] + c, *vector = vectors[span.senders[edge]] + c;
          const T *filter = span.filters[edge] + c, *geometry = span.geometry.value[edge];
          const auto product = [&](Index i) PYHYBRID_INLINE {
            return load(sent + i * width, n) * load(filter + i * part) * geometry[kEnvelope];
          };
          const Vec<T> kept = product(1), along = product(2);
          sums[0] += product(0);
          for (int axis = 0; axis < 3; ++axis) {
            sums[1 + axis] += kept * load(vector + axis * width, n) + along * geometry[axis];
          }
        }
        for (int i = 0; i < 4; ++i) store(out + i * width + c, sums[i], n);
      });
    });
  }

  void backward(const Span<T> span) const {
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      span.geometry.grad ? backward_of_edge<true>(span, node, edge)
                         : backward_of_edge<false>(span, node, edge);
    });
  }

  template <bool kForGeometry>
  PYHYBRID_INLINE void backward_of_edge(const Span<T>& span, Index node, Index edge) const {
    const Index width = context.a.width, part = padded<T>(width), sender = span.senders[edge];
    const T *grad = context.a.out.grad[node], *geometry = span.geometry.value[edge];
    const T *sent = context.a.nodes.value[sender], *vector = context.a.vectors.value[sender];
    T *const filter = span.filters[edge], *const sent_grad = context.node_grad[sender];
    T* const vector_grad = context.vector_grad[sender];
    const T envelope = geometry[kEnvelope], axes[3] = {geometry[0], geometry[1], geometry[2]};
    Vec<T> of_geometry[kGeometryColumns] = {};

    for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
      const auto undamped = [&](Index i) PYHYBRID_INLINE {
        return load(sent + i * width + c, n) * load(filter + i * part + c);
      };
      const Vec<T> kept = undamped(1) * envelope, along = undamped(2) * envelope;
      Vec<T> of_product[3] = {load(grad + c, n), {}, {}};
      for (int axis = 0; axis < 3; ++axis) {
        const Vec<T> g = load(grad + (1 + axis) * width + c, n);
        of_product[1] += g * load(vector + axis * width + c, n);
        of_product[2] += g * axes[axis];
        if (kForGeometry) of_geometry[axis] += g * along;
        add_to(vector_grad + axis * width + c, g * kept, n);
      }
      for (int i = 0; i < 3; ++i) {
        if (kForGeometry) of_geometry[kEnvelope] += of_product[i] * undamped(i);
        const Vec<T> damped = of_product[i] * envelope;
        add_to(sent_grad + i * width + c, damped * load(filter + i * part + c), n);
        store(filter + i * part + c, damped * load(sent + i * width + c, n));
      }
    });
    for (int i = 0; kForGeometry && i < kGeometryColumns; ++i)
      span.geometry.grad[edge][i] = lane_sum(of_geometry[i]);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

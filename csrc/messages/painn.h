// PaiNN. With [s, a, b] = nodes_j * filter, and d the edge's direction in `geometry`, the result
// is the sum over senders j of [s, a v_j + b d]: a scalar part and three vector components.
#pragma once

#include "messages/inbox.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Painn {
  static void forward(const MessageArguments<T>& a, const Inbox<T> inbox) {
    const Index width = a.width, part = padded<T>(width);
    const Input<T> nodes = a.nodes.value, vectors = a.vectors.value;
    const Input<T> directions = a.geometry.value.row_range(inbox.first_edge, inbox.size);
    T* const out = a.out.value[inbox.node];
    for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
      Vec<T> sums[4] = {};
      for (Index edge = 0; edge < inbox.size; ++edge) {
        const T *sent = nodes[inbox.senders[edge]] + c, *vector = vectors[inbox.senders[edge]] + c;
        const T* filter = inbox.filters[edge] + c;
        const Vec<T> kept = load(sent + width, n) * load(filter + part);
        const Vec<T> along = load(sent + 2 * width, n) * load(filter + 2 * part);
        sums[0] += load(sent, n) * load(filter);
        for (int axis = 0; axis < 3; ++axis) {
          sums[1 + axis] += kept * load(vector + axis * width, n) + along * directions[edge][axis];
        }
      }
      for (int i = 0; i < 4; ++i) store(out + i * width + c, sums[i], n);
    });
  }

  static void backward(const MessageArguments<T>& a, const Inbox<T> inbox,
                       const NodeGradients<T>& gradients) {
    const Index width = a.width, part = padded<T>(width);
    const T* grad = a.out.grad[inbox.node];
    for (Index edge = 0; edge < inbox.size; ++edge) {
      const Index sender = inbox.senders[edge];
      const T *sent = a.nodes.value[sender], *vector = a.vectors.value[sender];
      const T* direction = a.geometry.value[inbox.first_edge + edge];
      T *const filter = inbox.filters[edge], *const sent_grad = gradients.nodes[sender];
      T* const vector_grad = gradients.vectors[sender];

      for (int axis = 0; a.geometry.grad && axis < 3; ++axis) {
        Vec<T> sum{};
        for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
          const Vec<T> along = load(sent + 2 * width + c, n) * load(filter + 2 * part + c);
          sum += along * load(grad + (1 + axis) * width + c, n);
        });
        a.geometry.grad[inbox.first_edge + edge][axis] = lane_sum(sum);
      }

      const Vec<T> axes[3] = {splat(direction[0]), splat(direction[1]), splat(direction[2])};
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> kept = load(sent + width + c, n) * load(filter + part + c);
        Vec<T> of_product[3] = {load(grad + c, n), {}, {}};
        for (int axis = 0; axis < 3; ++axis) {
          const Vec<T> g = load(grad + (1 + axis) * width + c, n);
          of_product[1] += g * load(vector + axis * width + c, n);
          of_product[2] += g * axes[axis];
          add_to(vector_grad + axis * width + c, g * kept, n);
        }
        for (int i = 0; i < 3; ++i) {
          add_to(sent_grad + i * width + c, of_product[i] * load(filter + i * part + c), n);
          store(filter + i * part + c, of_product[i] * load(sent + i * width + c, n));
        }
      });
    }
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

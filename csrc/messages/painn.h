// PaiNN, two-way. With [s, a, b] = nodes_j * filter * envelope, and the direction d towards j, the
// sum over neighbours j of [s, a v_j + b d]: a scalar part and three vector components.
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Painn {
  const Context<T>& context;
  Tile<T> first_share{1, 3 * padded<T>(context.a.width)};

  // Calls body(way, c, n) for each vector of channels.
  template <class Body>
  PYHYBRID_INLINE void for_channels(const Span<T>& span, Index edge, Index sender, Real<T> sign,
                                    Body body) const {
    const Index width = context.a.width, part = padded<T>(width);
    const T *sent = context.a.nodes.value[sender], *vector = context.a.vectors.value[sender];
    const T *filter = span.filters[edge], *row = span.geometry.value[edge];
    const T geometry[] = {row[0] * sign, row[1] * sign, row[2] * sign, row[kEnvelope]};
    for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
      body(painn_way(
               geometry, 1, [&](int i) PYHYBRID_INLINE { return load(sent + i * width + c, n); },
               [&](int i) PYHYBRID_INLINE { return load(filter + i * part + c); },
               [&](int i) PYHYBRID_INLINE { return load(vector + i * width + c, n); }),
           c, n);
    });
  }

  void forward(const Span<T> span) const {
    const Index width = context.a.width;
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const auto send = [&](Index sender, Real<T> sign, T* const out) PYHYBRID_INLINE {
        for_channels(span, edge, sender, sign,
                     [&](const auto& way, Index c, Index n) PYHYBRID_INLINE {
                       way.forward([&](int i, Vec<T> value)
                                       PYHYBRID_INLINE { add_to(out + i * width + c, value, n); });
                     });
      };
      send(span.senders[edge], 1, context.out[node]);
      send(node, -1, context.out[span.senders[edge]]);
    });
  }

  void backward(const Span<T> span) const {
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const auto both_ways = [&]<bool kForGeometry>() PYHYBRID_INLINE {
        backward_of<kForGeometry, false>(span, edge, span.senders[edge], node);
        backward_of<kForGeometry, true>(span, edge, node, span.senders[edge]);
      };
      span.geometry.grad ? both_ways.template operator()<true>()
                         : both_ways.template operator()<false>();
    });
  }

  // The first way leaves its share of the filter's gradient in `first_share`.
  template <bool kForGeometry, bool kReverse>
  PYHYBRID_INLINE void backward_of(const Span<T>& span, Index edge, Index sender,
                                   Index receiver) const {
    const Index width = context.a.width, part = padded<T>(width);
    const T* grad = context.a.out.grad[receiver];
    T *const filter = span.filters[edge], *const share = first_share.data;
    T* const sent_grad = context.node_grad[sender];
    T* const vector_grad = context.vector_grad[sender];
    Vec<T> of_geometry[kGeometryColumns] = {};

    for_channels(span, edge, sender, kReverse ? -1 : 1,
                 [&](const auto& way, Index c, Index n) PYHYBRID_INLINE {
                   way.backward(
                       [&](int i) PYHYBRID_INLINE { return load(grad + i * width + c, n); },
                       [&](int axis, Vec<T> value)
                           PYHYBRID_INLINE { add_to(vector_grad + axis * width + c, value, n); },
                       [&](int column, Vec<T> value) PYHYBRID_INLINE {
                         if (kForGeometry)
                           of_geometry[column] += kReverse && column != kEnvelope ? -value : value;
                       },
                       [&](int i, Vec<T> of_sent, Vec<T> of_filter) PYHYBRID_INLINE {
                         add_to(sent_grad + i * width + c, of_sent, n);
                         if (kReverse)
                           store(filter + i * part + c, of_filter + load(share + i * part + c));
                         if (!kReverse) store(share + i * part + c, of_filter);
                       });
                 });
    for (int i = 0; kForGeometry && i < kGeometryColumns; ++i)
      span.geometry.grad[edge][i] += lane_sum(of_geometry[i]);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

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

  // One direction of an edge.
  struct Way {
    const T *sent, *vector;
    T axes[3];
  };

  PYHYBRID_INLINE Way way_from(Index sender, const T* geometry, Real<T> sign) const {
    return {context.a.nodes.value[sender],
            context.a.vectors.value[sender],
            {geometry[0] * sign, geometry[1] * sign, geometry[2] * sign}};
  }

  void forward(const Span<T> span) const {
    const Index width = context.a.width, part = padded<T>(width);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const T *filter = span.filters[edge], *geometry = span.geometry.value[edge],
              envelope = geometry[kEnvelope];
      const auto send = [&](const Way way, T* const out) PYHYBRID_INLINE {
        for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
          const auto product = [&](Index i) PYHYBRID_INLINE {
            return load(way.sent + i * width + c, n) * load(filter + i * part + c) * envelope;
          };
          const Vec<T> kept = product(1), along = product(2);
          add_to(out + c, product(0), n);
          for (int axis = 0; axis < 3; ++axis) {
            add_to(out + (1 + axis) * width + c,
                   kept * load(way.vector + axis * width + c, n) + along * way.axes[axis], n);
          }
        });
      };
      send(way_from(span.senders[edge], geometry, 1), context.out[node]);
      send(way_from(node, geometry, -1), context.out[span.senders[edge]]);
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
    const T *grad = context.a.out.grad[receiver], envelope = span.geometry.value[edge][kEnvelope];
    const Way way = way_from(sender, span.geometry.value[edge], kReverse ? -1 : 1);
    T *const filter = span.filters[edge], *const share = first_share.data;
    T *const sent_grad = context.node_grad[sender], *const vector_grad =
                                                        context.vector_grad[sender];
    Vec<T> of_geometry[kGeometryColumns] = {};

    for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
      const auto undamped = [&](Index i) PYHYBRID_INLINE {
        return load(way.sent + i * width + c, n) * load(filter + i * part + c);
      };
      const Vec<T> kept = undamped(1) * envelope, along = undamped(2) * envelope;
      Vec<T> of_product[3] = {load(grad + c, n), {}, {}};
      for (int axis = 0; axis < 3; ++axis) {
        const Vec<T> g = load(grad + (1 + axis) * width + c, n);
        of_product[1] += g * load(way.vector + axis * width + c, n);
        of_product[2] += g * way.axes[axis];
        if (kForGeometry) of_geometry[axis] += kReverse ? -(g * along) : g * along;
        add_to(vector_grad + axis * width + c, g * kept, n);
      }
      for (int i = 0; i < 3; ++i) {
        if (kForGeometry) of_geometry[kEnvelope] += of_product[i] * undamped(i);
        const Vec<T> damped = of_product[i] * envelope,
                     of_filter = damped * load(way.sent + i * width + c, n);
        add_to(sent_grad + i * width + c, damped * load(filter + i * part + c), n);
        if (kReverse) {
          store(filter + i * part + c, of_filter + load(share + i * part + c));
        } else {
          store(share + i * part + c, of_filter);
        }
      }
    });
    for (int i = 0; kForGeometry && i < kGeometryColumns; ++i)
      span.geometry.grad[edge][i] += lane_sum(of_geometry[i]);
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

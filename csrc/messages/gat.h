// GATv2 with one head. With nodes = [r, s] and the one row a of the parameters, the sum of s_j
// weighted by the softmax over senders j of a · leaky_relu(r_i + s_j + filter).
#pragma once

#include "messages/rule.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Gat {
  const Context<T>& context;
  Tile<T> weights{1, context.most_edges}, score_grads{1, context.most_edges};

  // Sets `weights`, and leaves what the ReLU gives in place of the filters.
  void attend(const Span<T>& span) const {
    const Input<T> nodes = context.a.nodes.value;
    const Index width = context.a.width;
    T* const scores = weights.data;
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      const T *own = nodes[node], *sent = nodes[span.senders[edge]] + width,
              *a = context.parameters.data;
      T* const filter = span.filters[edge];
      Vec<T> score{};
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> sum = load(own + c, n) + load(sent + c, n) + load(filter + c);
        const Vec<T> activated = leaky_relu<T>(sum);
        store(filter + c, activated);
        score += activated * load(a + c);
      });
      scores[edge] = lane_sum(score);
    });
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      if (inbox.first == inbox.end) return;
      T top = scores[inbox.first];
      for (Index edge = inbox.first + 1; edge < inbox.end; ++edge) top = vmax(top, scores[edge]);
      for (Index edge = inbox.first; edge < inbox.end; ++edge) scores[edge] = scores[edge] - top;
    });
    for_vectors<T>(span.filters.rows, [&](Index edge, Index n) PYHYBRID_INLINE {
      store(scores + edge, vexp2(load(scores + edge, n) * Real<T>(M_LOG2E)));
    });
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      T sum{};
      for (Index edge = inbox.first; edge < inbox.end; ++edge) sum += scores[edge];
      const T factor = Real<T>(1) / sum;
      for (Index edge = inbox.first; edge < inbox.end; ++edge) scores[edge] = scores[edge] * factor;
    });
  }

  void forward(const Span<T> span) const {
    const Input<T> sent = context.a.nodes.value.column_range(context.a.width, context.a.width);
    const T* weight = weights.data;
    attend(span);
    span.sum_into(context.a.out.value, sent.columns,
                  [&](Index, Index edge, Index c, Index n) PYHYBRID_INLINE {
                    return load(sent[span.senders[edge]] + c, n) * weight[edge];
                  });
  }

  void backward(const Span<T> span) const {
    const Index width = context.a.width;
    const Input<T> sent = context.a.nodes.value.column_range(width, width),
                   grad = context.a.out.grad;
    T *const weight = weights.data, *const of_score = score_grads.data;
    attend(span);
    span.for_inboxes([&](Inbox inbox) PYHYBRID_INLINE {
      T mean{};
      for (Index edge = inbox.first; edge < inbox.end; ++edge) {
        of_score[edge] = dot(grad[inbox.node], sent[span.senders[edge]], width);
        mean += of_score[edge] * weight[edge];
      }
      for (Index edge = inbox.first; edge < inbox.end; ++edge)
        of_score[edge] = (of_score[edge] - mean) * weight[edge];
    });
    multiply(context.parameter_sums, as_is(score_grads.column_range(0, span.filters.rows)),
             span.filters, context.parameter_sums);
    span.for_edges([&](Index node, Index edge) PYHYBRID_INLINE {
      T *const filter = span.filters[edge], *const own_grad = context.node_grad[node];
      T* const sent_grad = context.node_grad[span.senders[edge]] + width;
      const T *a = context.parameters.data, score_grad = of_score[edge], share = weight[edge];
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> of_sum = leaky_relu_backward<T>(load(filter + c), load(a + c) * score_grad);
        store(filter + c, of_sum);
        add_to(own_grad + c, of_sum, n);
        add_to(sent_grad + c, of_sum + load(grad[node] + c, n) * share, n);
      });
    });
  }
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

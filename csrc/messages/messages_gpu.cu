#include "messages/gpu/cgcnn.h"
#include "messages/gpu/egnn.h"
#include "messages/gpu/gat.h"
#include "messages/gpu/gine.h"
#include "messages/gpu/painn.h"
#include "messages/gpu/pna.h"
#include "messages/gpu/schnet.h"
#include "messages/with_rule.h"

namespace pyhybrid {
namespace {

template <class T>
Messaging<T> with_filters(Queue& queue, const MessageArguments<T>& a) {
  const Index edges = a.edges.value.rows;
  const Messaging<T> m{a,
                       {a.nodes.value.rows, edges, a.senders, a.offsets, a.by_sender},
                       queue.scratch<T>(edges, a.weight.value.rows)};
  Dense<T>{a.weight}.forward(queue, a.edges.value, m.filters);
  return m;
}

}  // namespace

template <class T>
void Messages<Isa::gpu, T>::forward(Queue& queue, const MessageArguments<T>& a) {
  const Messaging<T> m = with_filters(queue, a);
  check_edges(queue, m.graph);
  with_rule<T>(a.rule, [&](auto rule) { rule.forward(queue, m); });
}

template <class T>
void Messages<Isa::gpu, T>::backward(Queue& queue, const MessageArguments<T>& a) {
  const Messaging<T> m = with_filters(queue, a);
  with_rule<T>(a.rule, [&](auto rule) { rule.backward(queue, m); });
  Dense<T>{a.weight}.backward(queue, a.edges, m.filters);
}

PYHYBRID_INSTANTIATE(Messages);

}  // namespace pyhybrid

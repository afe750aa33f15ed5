// What a message rule works on, on a GPU. The filters are in scratch memory for the length of one
// call. A rule's `forward` fills the result, and its `backward` replaces the filters with their
// gradient and fills the other gradients. messages/<rule>.h gives each rule's formula.
#pragma once

#include "graph/edge_lists.h"
#include "linear/dense_gpu.h"
#include "messages/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct Messaging : MessageArguments<T> {
  EdgeLists graph;
  Matrix<T> filters;

  // The linear layer that is `width` rows of the parameters from `first`, transposed, and its bias.
  Dense<T> edge_layer(Index first, bool activate) const {
    return {this->parameters.row_range(first, this->width),
            this->parameters.row_range(first + this->width, 1), activate, true};
  }
};

// Where the filters are added to the last columns of the sender's row, and to any columns before
// those of the receiver's, this gives the nodes' gradient.
template <class T>
void sum_filter_grads(Queue& queue, const Messaging<T> m) {
  const int first_sent = m.nodes.grad.columns - m.filters.columns;
  for_cells(queue, m.graph.nodes, m.nodes.grad.columns, [=] PYHYBRID_DEVICE(Index node, int c) {
    m.nodes.grad[node][c] = c < first_sent ? m.graph.sum_received(node, m.filters, c)
                                           : m.graph.sum_sent(node, m.filters, c - first_sent);
  });
}

// Sets a row of the parameters' gradient to the sum over the edges of term(edge, channel).
template <class T, class Term>
void sum_parameter_grad(Queue& queue, const Messaging<T>& m, Index row, Term term) {
  if (!m.parameters.grad) return;
  T* const target = m.parameters.grad[row];
  sum_columns<T>(queue, m.graph.edges, m.width, term,
                 [=] PYHYBRID_DEVICE(Index c, T sum) { target[c] = sum; });
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

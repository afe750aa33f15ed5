// Message passing in one pass: gather, filter, combine and reduce, with no edges-by-width tensor.
//
// Every convolution starts from the filter `edges weightᵀ`, of one or more parts of `width`
// channels. What it then does with the filter is its rule: a header in this folder.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

enum class Rule { gat, gine, pna, cgcnn, schnet, egnn, painn };

// Under these rules, whose filters are the same in both directions, a pair of nodes is listed as
// one edge, which carries a message each way. That halves the work on filters.
constexpr bool is_two_way(Rule rule) { return rule == Rule::schnet || rule == Rule::painn; }

// The columns of `geometry`: a vector along the edge, then the cutoff's envelope.
inline constexpr Index kEnvelope = 3, kGeometryColumns = 4;

template <class T>
struct MessageArguments {
  Rule rule;
  Operand<T> nodes, vectors;   // a row per node; `vectors` may be absent
  Operand<T> edges, geometry;  // a row per edge; `geometry` may be absent
  Operand<T> weight;           // [parts * width, edge features]
  Operand<T> parameters;       // rows of `width` values that the rule learns, or absent
  const Index* senders;        // of each edge
  const Index* offsets;        // node i receives the edges [offsets[i], offsets[i + 1])
  const Index* by_sender;      // on a GPU: see graph/edge_lists.h
  Index width;
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(Messages, MessageArguments);

}  // namespace pyhybrid

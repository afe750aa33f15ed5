// softmax(q kᵀ / sqrt(width)) v for each head, among the nodes of each graph.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct AttentionArguments {
  Operand<T> q, k, v;  // [nodes, heads * width]
  const Index* ptr;    // graph g has the nodes [ptr[g], ptr[g + 1])
  Index graphs, heads, width;
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(Attention, AttentionArguments);

}  // namespace pyhybrid

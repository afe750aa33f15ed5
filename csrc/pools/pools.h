// For each graph, [sum_scale * sum, mean, maximum] of its rows of x; zeros for an empty one. Rows
// that tie for the maximum share its gradient equally.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

template <class T>
struct PoolsArguments {
  Operand<T> x;
  const Index* ptr;  // graph g has the rows [ptr[g], ptr[g + 1])
  Index graphs;
  double sum_scale;
  Result<T> out;

  Index rows() const { return graphs; }
  Index channels() const { return x.value.columns; }
};

PYHYBRID_DECLARE_KERNEL(Pools, PoolsArguments);

}  // namespace pyhybrid

// PNA's linear layer on [x, s₁ m, s₂ m, s₃ m, s₄ m], where m = [mean, min, max, deviation] of a
// node's messages. With d its degree, the scalers s are 1, log(d + 1) / mean_log_degree, the
// inverse of that, and d / mean_degree. `messages` lacks the receiver's term in each message,
// r = [x, 1] receiverᵀ, which shifts the first three statistics.
//
// All of this folds into one weight per degree, so neither r nor the wide input ever exists. So do
// the statistics that follow from the others: all at degree 0, all but the mean at degree 1, and
// the mean at degree 2. Those are not read.
#pragma once

#include "common/matrix.h"

namespace pyhybrid {

inline constexpr Index kScalers = 4, kStatistics = 4;

template <class T>
struct DegreeLinearArguments {
  Operand<T> x, messages, receiver, weight, bias;
  const Index* offsets;  // node i has the degree offsets[i + 1] - offsets[i]
  double mean_log_degree, mean_degree;
  Result<T> out;
};

PYHYBRID_DECLARE_KERNEL(DegreeLinear, DegreeLinearArguments);

}  // namespace pyhybrid

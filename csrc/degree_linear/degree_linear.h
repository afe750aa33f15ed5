// PNA's linear layer on [x, s₁ m, s₂ m, s₃ m, s₄ m], where m = [mean, min, max, deviation] of a
// node's messages. With d its degree, the scalers s are 1, log(d + 1) / mean_log_degree, the
// inverse of that, and d / mean_degree. `messages` lacks the receiver's term in each message,
// r = [x, 1] receiverᵀ, which shifts the first three statistics.
//
// The wide input never exists. Statistics that follow from the others are not read: all at degree
// 0, all but the mean at degree 1, and the mean at degree 2. The CPU folds all this into one weight
// per degree.
#pragma once

#include <cmath>

#include "common/matrix.h"

namespace pyhybrid {

inline constexpr Index kScalers = 4, kStatistics = 4;
enum Statistic { kMean, kMin, kMax, kDeviation };

template <class T>
struct DegreeLinearArguments {
  Operand<T> x, messages, receiver, weight, bias;
  const Index* offsets;  // node i has the degree offsets[i + 1] - offsets[i]
  double mean_log_degree, mean_degree;
  Result<T> out;
};

template <class T>
PYHYBRID_SHARED double degree_scaler(const DegreeLinearArguments<T>& a, int scaler, double degree) {
  if (scaler == 1) return log1p(degree) / a.mean_log_degree;
  if (scaler == 2) return a.mean_log_degree / log1p(degree > 1 ? degree : 1);
  return scaler == 0 ? 1 : degree / a.mean_degree;
}

// The share that the statistic `read` from `messages` has in `statistic`.
constexpr float share_in(int statistic, int read, Index degree) {
  if (degree < 2) return degree == 1 && read == kMean && statistic != kDeviation;
  if (degree == 2 && statistic == kMean) return read == kMin || read == kMax ? 0.5f : 0;
  return read == statistic;
}

PYHYBRID_DECLARE_KERNEL(DegreeLinear, DegreeLinearArguments);

}  // namespace pyhybrid

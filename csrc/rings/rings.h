// The sizes of the rings through each node and edge of a graph. docs/encodings.md defines them.
#pragma once

#include "common/matrix.h"
#include "graph/batch.h"

namespace pyhybrid {

inline constexpr int kSmallestRing = 3;
// A column for each size. The last also holds all larger rings.
inline constexpr int kNodeRingColumns = 10, kEdgeRingColumns = 6;

// Writes the graph's rows of `node` and `edge`, which span the batch and start as zeros.
template <Isa>
struct RingEncodings {
  static void run(const GraphBatch& batch, Index graph, Matrix<float> node, Matrix<float> edge);
};

}  // namespace pyhybrid

// Where random walks on a graph end. docs/encodings.md defines the values.
#pragma once

#include "common/matrix.h"
#include "graph/batch.h"

namespace pyhybrid {

// Writes the graph's rows of `node` and `edge`, which span the batch, start as zeros and have a
// column for each length of walk.
template <Isa>
struct WalkEncodings {
  static void run(const GraphBatch& batch, Index graph, Matrix<float> node, Matrix<float> edge);
};

}  // namespace pyhybrid

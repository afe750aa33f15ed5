// The Laplacian encodings of one graph of a batch. docs/encodings.md defines them.
//
// The results span the batch, start as zeros, and have a column for each of the k eigenvalues.
#pragma once

#include "common/matrix.h"
#include "graph/batch.h"

namespace pyhybrid {

template <Isa>
struct LaplacianEigenvectors {
  static void run(const GraphBatch& batch, Index graph, Matrix<float> values,
                  Matrix<float> vectors);
};

template <Isa>
struct LaplacianEncodings {
  static void run(const GraphBatch& batch, Index graph, Matrix<float> node, Matrix<float> edge);
};

}  // namespace pyhybrid

// The Laplacian encodings of one graph of a batch. docs/encodings.md defines them.
//
// The results span the batch, start as zeros, and have a column for each of the k eigenvalues.
#pragma once

#include "common/matrix.h"
#include "graph/batch.h"
#include "graph/small_graphs.h"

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

inline constexpr int kMaxGpuLaplacianNodes = 64;  // the matrix has to fit in shared memory

// These two take all graphs at once.
template <>
struct LaplacianEigenvectors<Isa::gpu> {
  PYHYBRID_GPU_ENTRY static void run(Queue& queue, const SmallGraphs& graphs, Matrix<float> values,
                                     Matrix<float> vectors);
};

template <>
struct LaplacianEncodings<Isa::gpu> {
  PYHYBRID_GPU_ENTRY static void run(Queue& queue, const SmallGraphs& graphs, Matrix<float> node,
                                     Matrix<float> edge);
};

}  // namespace pyhybrid

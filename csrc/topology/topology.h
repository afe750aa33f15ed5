// The topological encodings of one graph of a batch. docs/encodings.md defines them.
#pragma once

#include "common/matrix.h"
#include "graph/batch.h"
#include "graph/small_graphs.h"

namespace pyhybrid {

enum NodeColumn {
  kDegree,
  kCloseness,
  kBetweenness,
  kEigenvectorCentrality,
  kPageRank,
  kClustering,
  kCoreNumber,
  kHarmonicCentrality,
  kEccentricity,
  kNodeColumns
};

enum EdgeColumn { kEdgeBetweenness, kJaccard, kAdamicAdar, kPreferentialAttachment, kEdgeColumns };

// Writes the graph's rows of `node` and `edge`, which span the batch and start as zeros.
template <Isa>
struct TopologicalEncodings {
  static void run(const GraphBatch& batch, Index graph, Matrix<float> node, Matrix<float> edge);
};

inline constexpr int kMaxGpuTopologyNodes = 256;  // the threads of a block

// All graphs at once.
template <>
struct TopologicalEncodings<Isa::gpu> {
  PYHYBRID_GPU_ENTRY static void run(Queue& queue, const SmallGraphs& graphs, Matrix<float> node,
                                     Matrix<float> edge);
};

}  // namespace pyhybrid

// A checked batch of graphs, as the encoding operators hand it to their kernels.
#pragma once

#include <span>
#include <vector>

#include "common/isa.h"

namespace pyhybrid {

// Per graph. All shortest paths take time of nodes x edges, which is minutes not far above this.
inline constexpr Index kMaxGraphNodes = 10'000;

struct GraphBatch {
  const Index *source, *target;  // of each listed edge, in batch-wide node numbers
  std::span<const Index> node_offsets;
  std::vector<Index> edge_offsets;  // into `edges`
  std::vector<Index> edges;         // the listed edges but self-loops, grouped by graph

  Index graph_count() const { return static_cast<Index>(node_offsets.size()) - 1; }
  std::span<const Index> edges_of(Index graph) const {
    return {edges.data() + edge_offsets[graph], edges.data() + edge_offsets[graph + 1]};
  }
};

}  // namespace pyhybrid

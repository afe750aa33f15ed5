// Distances and betweenness in a GPU's block: Brandes's algorithm, with a thread for each source.
#pragma once

#include "graph/block_graph.h"
#include "topology/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// What a thread learns about its node's component.
struct Reach {
  Distances distances;
  int size = 0, root = -1, degree_sum = 0;  // the root is its lowest node
};

class BlockPaths {
 public:
  // Of a source and a node. A graph that fits a block has too few paths to overflow a double.
  struct Visit {
    double paths, share;  // a share is Brandes's (1 + dependency) / paths
    int depth;            // -1 in another component
    int queued;           // not about this node: the one at this place in breadth-first order
  };

  // All threads construct it together. `visits` has room for a square matrix.
  PYHYBRID_DEVICE BlockPaths(const BlockGraph& graph, Visit* visits)
      : graph_(graph), visits_(visits) {
    if (thread_index() < graph.size) {
      count_paths(thread_index());
      share_back(thread_index());
    }
    sync_block();
  }

  PYHYBRID_DEVICE const Reach& reach() const { return reach_; }

  // Ordered pairs of other nodes, each by its share of paths through this one.
  PYHYBRID_DEVICE double node_pairs(int node) const {
    double pairs = 0;
    for (int source = 0; source < graph_.size; ++source) {
      const Visit visit = from(source)[node];
      if (visit.depth > 0) pairs += visit.paths * (visit.share - 1 / visit.paths);
    }
    return pairs;
  }

  // Paths that cross from low to high: over all sources, that meets each unordered pair once.
  PYHYBRID_DEVICE double link_pairs(int low, int high) const {
    double pairs = 0;
    for (int source = 0; source < graph_.size; ++source) {
      const Visit before = from(source)[low], after = from(source)[high];
      if (before.depth < after.depth) pairs += before.paths * after.share;
    }
    return pairs;
  }

 private:
  PYHYBRID_DEVICE Visit* from(int source) const { return visits_ + source * graph_.size; }

  PYHYBRID_DEVICE void count_paths(int source) {
    Visit* const visits = from(source);
    for (int node = 0; node < graph_.size; ++node) visits[node] = {0, 0, -1, source};
    visits[source].paths = 1, visits[source].depth = 0;
    reach_.size = 1, reach_.root = source;
    for (int place = 0; place < reach_.size; ++place) {
      const int node = visits[place].queued, depth = visits[node].depth;
      const double paths = visits[node].paths;
      graph_.for_neighbours(node, [&](int neighbour) {
        Visit& next = visits[neighbour];
        if (next.depth < 0) next.depth = depth + 1, visits[reach_.size++].queued = neighbour;
        if (next.depth > depth) next.paths += paths;
        ++reach_.degree_sum;
      });
      reach_.root = vmin(reach_.root, node);
      reach_.distances.sum += depth;
      reach_.distances.inverse_sum += ratio(1, depth);
      reach_.distances.largest = depth;
    }
  }

  PYHYBRID_DEVICE void share_back(int source) const {
    Visit* const visits = from(source);
    for (int place = reach_.size - 1; place > 0; --place) {
      const int node = visits[place].queued, depth = visits[node].depth;
      double share = 1 / visits[node].paths;
      graph_.for_neighbours(node, [&](int neighbour) {
        if (visits[neighbour].depth > depth) share += visits[neighbour].share;
      });
      visits[node].share = share;
    }
  }

  const BlockGraph& graph_;
  Visit* const visits_;
  Reach reach_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

#include <algorithm>
#include <bit>
#include <utility>

#include "graph/components.h"
#include "rings/rings.h"

namespace pyhybrid {
namespace {

// For each node, the first of those that rings join it to. No ring leaves such a system, and a
// search that did would make a long chain take quadratic time.
std::vector<int> ring_systems(const Component& graph) {
  std::vector<int> systems(graph.size()), parents(graph.size(), -1);
  std::iota(systems.begin(), systems.end(), 0);
  const auto first_of = [&](int node) {
    while (systems[node] != node) node = systems[node] = systems[systems[node]];
    return node;
  };
  // The first link to a node is that of the breadth-first tree, and each other one closes a ring.
  for (const auto [low, high] : graph.links) {
    if (parents[high] < 0) {
      parents[high] = low;
      continue;
    }
    for (int a = first_of(low), b = first_of(high); a != b;) {
      int& later = a > b ? a : b;
      later = systems[later] = first_of(parents[later]);
    }
  }
  for (int node = 0; node < graph.size(); ++node) systems[node] = first_of(node);
  return systems;
}

// Finds how far a node's neighbours are from each other, once that node is taken away. Up to 64 of
// them search at once, each as a bit.
class Detours {
 public:
  explicit Detours(const Component& graph)
      : graph_(graph), marks_(graph.size()), systems_(ring_systems(graph)) {}

  // Calls found(i, j, ring size) for each ordered pair of the centre's neighbours, by their places
  // among them, that is on a ring. For each i the sizes rise.
  template <class Found>
  void around(int centre, Found found) {
    system_ = systems_[centre];
    const std::span<const int> ends = graph_.neighbours(centre);
    const int count = static_cast<int>(ends.size());
    int usable = 0;
    for (int place = 0; place < count; ++place) {
      marks_[ends[place]].place = place;
      usable += systems_[ends[place]] == system_;
    }
    for (int first = 0; usable && first < count; first += kSearches) {
      for (int bit = 0; bit < std::min(kSearches, count - first); ++bit) {
        reach(ends[first + bit], Bits{1} << bit);
      }
      Index missing = static_cast<Index>(next_.size()) * (usable - 1);
      for (int ring = kSmallestRing; missing > 0 && !next_.empty(); ++ring) {
        advance(centre);
        for (const int node : next_) {
          if (marks_[node].place < 0) continue;
          for (Bits bits = marks_[node].fresh; bits; bits &= bits - 1, --missing) {
            found(first + std::countr_zero(bits), marks_[node].place, ring);
          }
        }
      }
      for (const int node : visited_) marks_[node].seen = marks_[node].fresh = 0;
      visited_.clear(), next_.clear();
    }
    for (const int end : ends) marks_[end].place = -1;
  }

 private:
  using Bits = std::uint64_t;
  static constexpr int kSearches = 64;

  struct Mark {
    Bits seen = 0, fresh = 0;  // the searches that have been here, and those that just came
    int place = -1;
  };

  void reach(int node, Bits searches) {
    Mark& mark = marks_[node];
    if (!(searches &= ~mark.seen) || systems_[node] != system_) return;
    if (!mark.seen) visited_.push_back(node);
    if (!mark.fresh) next_.push_back(node);
    mark.seen |= searches, mark.fresh |= searches;
  }

  void advance(int centre) {
    if (std::ssize(next_) > std::max(graph_.size() / 12, 16)) return advance_all(centre);
    frontier_.clear();
    for (const int node : next_) frontier_.emplace_back(node, std::exchange(marks_[node].fresh, 0));
    next_.clear();
    for (const auto& [node, searches] : frontier_) {
      for (const int neighbour : graph_.neighbours(node)) {
        if (neighbour != centre) reach(neighbour, searches);
      }
    }
  }

  // From a wide frontier it is quicker for each node to ask its neighbours, which takes no branch.
  void advance_all(int centre) {
    fresh_.assign(graph_.size(), 0);
    for (const int node : next_) fresh_[node] = std::exchange(marks_[node].fresh, 0);
    next_.clear();
    for (int node = 0; node < graph_.size(); ++node) {
      Bits searches = 0;
      for (const int neighbour : graph_.neighbours(node)) searches |= fresh_[neighbour];
      if (node != centre) reach(node, searches);
    }
  }

  const Component& graph_;
  std::vector<Bits> fresh_;
  std::vector<Mark> marks_;
  std::vector<int> systems_, visited_, next_;
  int system_ = 0;  // the centre's
  std::vector<std::pair<int, Bits>> frontier_;
};

void write_rings(const Component& graph, Matrix<float> node, Matrix<float> edge) {
  Detours detours(graph);
  std::vector<int> of_neighbour, of_link;  // the smallest ring, or 0
  for (int centre = 0; centre < graph.size(); ++centre) {
    Index pairs[kNodeRingColumns] = {};
    of_neighbour.assign(graph.degree(centre), 0);
    detours.around(centre, [&](int place, int, int ring) {
      ++pairs[std::min(ring - kSmallestRing, kNodeRingColumns - 1)];
      if (!of_neighbour[place]) of_neighbour[place] = ring;
    });
    for (int column = 0; column < kNodeRingColumns; ++column) {
      node[graph.rows[centre]][column] = pairs[column] / 2;
    }
    for (int place = 0; place < graph.degree(centre); ++place) {
      if (centre < graph.neighbours(centre)[place]) of_link.push_back(of_neighbour[place]);
    }
  }
  for (const auto [row, link] : graph.listed) {
    if (of_link[link]) edge[row][std::min(of_link[link] - kSmallestRing, kEdgeRingColumns - 1)] = 1;
  }
}

}  // namespace

template <Isa isa>
void RingEncodings<isa>::run(const GraphBatch& batch, Index graph, Matrix<float> node,
                             Matrix<float> edge) {
  const SimpleGraph simple(batch, graph);
  for (const Component& component : simple.components()) write_rings(component, node, edge);
}

template struct RingEncodings<Isa::PYHYBRID_ISA>;

}  // namespace pyhybrid

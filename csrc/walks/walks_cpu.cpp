#include <algorithm>

#include "common/simd.h"
#include "graph/components.h"
#include "walks/walks.h"

namespace pyhybrid {
namespace {

// A value for each of some starts.
struct Lanes {
  static constexpr int kVectors = 4, kCount = kVectors * kLanes<double>;
  DoubleVec vectors[kVectors];

  double get(int lane) const { return vectors[lane / kLanes<double>][lane % kLanes<double>]; }
  void set(int lane, double value) {
    vectors[lane / kLanes<double>][lane % kLanes<double>] = value;
  }
  PYHYBRID_INLINE void operator+=(const Lanes& other) {
    for (int v = 0; v < kVectors; ++v) vectors[v] += other.vectors[v];
  }
};

// Runs of nodes that hold all within 0, 1, ... steps of some starts. In breadth-first order they
// are short, so a long chain takes linear time.
class Surroundings {
 public:
  explicit Surroundings(const Component& graph) : lowest_(graph.size()), highest_(graph.size()) {
    for (int node = 0; node < graph.size(); ++node) {
      const auto [low, high] = std::ranges::minmax(graph.neighbours(node));
      lowest_[node] = std::min(low, node);
      highest_[node] = std::max({high, node, node ? highest_[node - 1] : 0});
    }
  }

  std::pair<int, int> within(Index steps, int first, int last) const {
    for (; steps > 0; --steps) first = lowest_[first], last = highest_[last];
    return {first, last + 1};
  }

 private:
  std::vector<int> lowest_, highest_;  // among the neighbours of a node, and of those before it
};

// Powers of S = D^-1/2 A D^-1/2, which has the diagonal of those of the walk's D^-1 A. Each lane
// follows one start.
void write_walks(const Component& graph, Matrix<float> node, Matrix<float> edge) {
  const int size = graph.size();
  const Index lengths = node.columns;
  const Surroundings surroundings(graph);
  std::vector<double> inverse_degree(size);
  for (int i = 0; i < size; ++i) inverse_degree[i] = 1.0 / graph.degree(i);
  std::vector<float> of_link(graph.links.size() * lengths);
  std::vector<Lanes> leaving(size), next(size);  // each node's probability over its degree
  for (int first = 0, first_link = 0; first < size; first += Lanes::kCount) {
    const int starts = std::min(Lanes::kCount, size - first), last = first + starts - 1;
    int last_link = first_link;
    while (last_link < std::ssize(graph.links) && graph.links[last_link].low <= last) ++last_link;
    for (int lane = 0; lane < starts; ++lane)
      leaving[first + lane].set(lane, inverse_degree[first + lane]);
    for (Index length = 1; length <= lengths + 1; ++length) {
      // Further out, a walk has not arrived yet, or cannot return in time.
      const auto [begin, end] =
          surroundings.within(std::min(length, lengths + 1 - length), first, last);
      for (int i = begin; i < end; ++i) {
        const Lanes sum = graph.sum_around(i, leaving);
        for (int v = 0; v < Lanes::kVectors; ++v)
          next[i].vectors[v] = sum.vectors[v] * inverse_degree[i];
      }
      leaving.swap(next);
      for (int lane = 0; lane < starts && length > 1; ++lane) {
        const int start = first + lane;
        node[graph.rows[start]][length - 2] = leaving[start].get(lane) * graph.degree(start);
      }
      for (int link = first_link; link < last_link && length <= lengths; ++link) {
        const auto [low, high] = graph.links[link];
        of_link[link * lengths + length - 1] = leaving[high].get(low - first);
      }
    }
    const auto [begin, end] = surroundings.within((lengths + 1) / 2, first, last);
    for (int i = begin; i < end; ++i) leaving[i] = next[i] = {};
    first_link = last_link;
  }
  for (const auto [row, link] : graph.listed) {
    const auto [low, high] = graph.links[link];
    const float scale = std::sqrt(static_cast<double>(graph.degree(low)) * graph.degree(high));
    for (Index column = 0; column < lengths; ++column) {
      edge[row][column] = of_link[link * lengths + column] * scale;
    }
  }
}

}  // namespace

template <Isa isa>
void WalkEncodings<isa>::run(const GraphBatch& batch, Index graph, Matrix<float> node,
                             Matrix<float> edge) {
  const SimpleGraph simple(batch, graph);
  for (const Component& component : simple.components()) {
    if (component.size() > 1) write_walks(component, node, edge);
  }
}

template struct WalkEncodings<Isa::PYHYBRID_ISA>;

}  // namespace pyhybrid

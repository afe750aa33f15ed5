#include <algorithm>

#include "common/simd.h"
#include "graph/components.h"
#include "walks/walks.h"

namespace pyhybrid {
namespace {

// Powers of S = D^-1/2 A D^-1/2, which has the diagonal of those of the walk's D^-1 A. Each lane
// follows one start.
void write_walks(const Component& graph, Matrix<float> node, Matrix<float> edge) {
  constexpr int kStarts = kLanes<double>;
  const int size = graph.size();
  const Index lengths = node.columns;
  std::vector<double> inverse_degree(size);
  for (int i = 0; i < size; ++i) inverse_degree[i] = 1.0 / graph.degree(i);
  std::vector<float> of_link(graph.links.size() * lengths);
  std::vector<DoubleVec> leaving(size), next(size);  // each node's probability over its degree
  for (int first = 0, first_link = 0; first < size; first += kStarts) {
    const int starts = std::min(kStarts, size - first);
    int last_link = first_link;
    while (last_link < std::ssize(graph.links) && graph.links[last_link].low < first + starts) {
      ++last_link;
    }
    std::fill(leaving.begin(), leaving.end(), DoubleVec{});
    for (int lane = 0; lane < starts; ++lane)
      leaving[first + lane][lane] = inverse_degree[first + lane];
    for (Index length = 1; length <= lengths + 1; ++length) {
      for (int i = 0; i < size; ++i) next[i] = graph.sum_around(i, leaving) * inverse_degree[i];
      leaving.swap(next);
      for (int lane = 0; lane < starts && length > 1; ++lane) {
        const int start = first + lane;
        node[graph.rows[start]][length - 2] = leaving[start][lane] * graph.degree(start);
      }
      for (int link = first_link; link < last_link && length <= lengths; ++link) {
        const auto [low, high] = graph.links[link];
        of_link[link * lengths + length - 1] = leaving[high][low - first];
      }
    }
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

#include "gpu/loops.h"
#include "graph/small_graphs.h"

namespace pyhybrid {
namespace {

constexpr int kRefused = 1 << 30;

PYHYBRID_DEVICE int checked_size(const SmallGraphs& g, Index graph) {
  const Index begin = g.node_offsets[graph], end = g.node_offsets[graph + 1];
  const bool rises = (graph > 0 ? begin >= 0 : begin == 0) && begin <= end &&
                     (graph + 1 < g.count || end == g.nodes);
  return rises ? vmin<Index>(end - begin, kRefused) : kRefused;
}

// Reads nothing out of bounds, whatever the offsets are.
PYHYBRID_DEVICE bool in_one_graph(const SmallGraphs& g, Index low_node, Index high_node) {
  if (low_node < 0 || high_node >= g.nodes) return false;
  Index graph = 0;
  for (Index end = g.count; end - graph > 1;) {
    const Index middle = (graph + end) / 2;
    (g.node_offsets[middle] <= low_node ? graph : end) = middle;
  }
  return high_node < g.node_offsets[graph + 1];
}

}  // namespace

void survey_graphs(Queue& queue, const SmallGraphs& graphs, int* largest, Matrix<float> first,
                   Matrix<float> second) {
  const SmallGraphs g = graphs;
  const Index first_size = first.rows * first.columns, second_size = second.rows * second.columns;
  const Index cells = std::max({g.count, g.edges, first_size, second_size});
  for_cells(queue, cells, 1, [=] PYHYBRID_DEVICE(Index at, int) {
    if (at < first_size) first.data[at] = 0;
    if (at < second_size) second.data[at] = 0;
    if (at < g.count) atomic_max(largest, checked_size(g, at));
    if (at >= g.edges) return;
    const Index source = g.source[at], target = g.target[at];
    if (!in_one_graph(g, vmin(source, target), vmax(source, target))) {
      atomic_max(largest, kRefused);
    } else if (source != target) {
      g.next_sent[at] = atomic_swap(g.first_sent + source, at + 1);
    }
  });
}

}  // namespace pyhybrid

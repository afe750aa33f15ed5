#include "graph/edge_lists.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

PYHYBRID_DEVICE bool offset_fits(const Index* offsets, Index at, Index count, Index total) {
  return (at > 0 || offsets[at] == 0) &&
         (at < count ? offsets[at] <= offsets[at + 1] : offsets[at] == total);
}

PYHYBRID_DEVICE bool is_below(Index index, Index count) { return 0 <= index && index < count; }

void check_edges(Queue& queue, const EdgeLists& given) {
  const EdgeLists g = given;
  if (g.nodes < 0) throw std::invalid_argument("offsets must not be empty");
  for_cells(queue, std::max(g.nodes + 1, g.edges), 1, [=] PYHYBRID_DEVICE(Index at, int) {
    if (at <= g.nodes && !offset_fits(g.offsets, at, g.nodes, g.edges))
      fail("offsets must rise from 0 to the number of edges without falling");
    if (at < g.edges && !is_below(g.senders[at], g.nodes)) fail("a sender is out of range");
    if ((at <= g.nodes && !offset_fits(g.sent_offsets, at, g.nodes, g.edges)) ||
        (at < g.edges && !(is_below(g.sent[at], g.edges) && is_below(g.receivers[at], g.nodes))))
      fail("senders, offsets and by_sender do not describe one graph");
  });
}

void check_ptr(Queue& queue, const Index* ptr, Index count, Index total) {
  if (count < 0) throw std::invalid_argument("ptr must not be empty");
  for_cells(queue, count + 1, 1, [=] PYHYBRID_DEVICE(Index at, int) {
    if (!offset_fits(ptr, at, count, total))
      fail("ptr must rise from 0 to the number of nodes without falling");
  });
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// Chooses a layout of the lanes, and shares the graphs and their heads among the threads.

#include "attention/across_heads.h"
#include "attention/across_queries.h"
#include "attention/attention.h"
#include "common/parallel.h"

namespace pyhybrid {
namespace {

// Past this many nodes times the head width, a graph's keys for all lanes outgrow the first cache.
constexpr Index kSmallGraph = 400;

// Asks for a share of the next graph's first rows, in all tensors of the pass.
template <class T>
void prefetch_next(const AttentionArguments<T>& a, Index graph, Index share, Index shares) {
  if (graph + 1 == a.graphs) return;
  const Index nodes = std::min(a.ptr[graph + 2] - a.ptr[graph + 1], kTileRows);
  const Index first = nodes * share / shares, count = nodes * (share + 1) / shares - first;
  for (const Input<T> matrix :
       std::initializer_list<Input<T>>{a.q.value, a.k.value, a.v.value, a.out.value, a.out.grad,
                                       a.q.grad, a.k.grad, a.v.grad}) {
    if (matrix) prefetch(matrix.row_range(a.ptr[graph + 1] + first, count));
  }
}

// Runs the pass with `together` heads at a time.
template <class Worker, class T>
void run(const AttentionArguments<T>& a, Index together) {
  const auto size = [&](Index graph) { return a.ptr[graph + 1] - a.ptr[graph]; };
  const Index groups = a.heads / together, columns = together * a.width;
  std::vector<Index> work_before(a.graphs * groups + 1);
  Index largest = 0;
  for (Index item = 0; item < a.graphs * groups; ++item) {
    const Index nodes = size(item / groups);
    work_before[item + 1] =
        work_before[item] + nodes * padded<T>(nodes) * (2 * columns + 16 * together);
    largest = std::max(largest, nodes);
  }
  const Partition parts(a.graphs * groups, [&](Index item) { return work_before[item]; });
  parts.run([&](Index, Index begin, Index end) {
    Worker worker(a, largest, together);
    for (Index item = begin; item < end; ++item) {
      const Index graph = item / groups, group = item % groups;
      const Heads heads{a.ptr[graph], size(graph), group * columns, columns};
      prefetch_next(a, graph, group, groups);
      a.out.grad ? worker.backward(heads) : worker.forward(heads);
    }
  });
}

template <class T>
void run(const AttentionArguments<T>& a) {
  const Index together = a.heads % kLanes<T> ? kLanes<T> / 2 : kLanes<T>;
  Index pairs = 0;  // over the nodes, this is the size of a typical node's graph
  for (Index graph = 0; graph < a.graphs; ++graph) {
    pairs += (a.ptr[graph + 1] - a.ptr[graph]) * (a.ptr[graph + 1] - a.ptr[graph]);
  }
  const bool small = pairs * a.width <= kSmallGraph * a.q.value.rows;
  small&& together >= 4 && a.heads % together == 0 ? run<AcrossHeads<T>>(a, together)
                                                   : run<AcrossQueries<T>>(a, 1);
}

}  // namespace

template <Isa isa, class T>
void Attention<isa, T>::forward(const AttentionArguments<T>& a) {
  run(a);
}

template <Isa isa, class T>
void Attention<isa, T>::backward(const AttentionArguments<T>& a) {
  run(a);
}

PYHYBRID_INSTANTIATE(Attention);

}  // namespace pyhybrid

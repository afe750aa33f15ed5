// Chooses a layout of the lanes, and shares the graphs and their heads among the threads.

#include <optional>

#include "attention/across_heads.h"
#include "attention/across_queries.h"
#include "attention/attention.h"
#include "common/parallel.h"

namespace pyhybrid {
namespace {

// Past this many nodes times the head width, a graph's keys for all lanes outgrow the first cache.
constexpr Index kSmallGraph = 400;
constexpr Index kWorthSharing = 256;  // nodes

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

// All threads share the queries of one head.
template <class T>
void run_together(const AttentionArguments<T>& a, Heads head) {
  const Partition parts = Partition::even(head.nodes, head.nodes * a.width);
  std::vector<std::optional<AcrossQueries<T>>> workers(parts.size());
  parts.run([&](Index part, Index begin, Index end) {
    AcrossQueries<T>& worker = workers[part].emplace(a, head.nodes, 1);
    a.out.grad ? worker.backward(head, begin, end) : worker.forward(head, begin, end);
  });
  if (!a.out.grad) return;
  for (Index part = 1; part < parts.size(); ++part) workers[0]->add_sums(*workers[part]);
  workers[0]->write_sums(head);
}

// Runs the pass with `together` heads at a time. `pairs` are those of nodes within all graphs.
template <class Worker, class T>
void run(const AttentionArguments<T>& a, Index together, Index pairs) {
  const auto size = [&](Index graph) { return a.ptr[graph + 1] - a.ptr[graph]; };
  const Index groups = a.heads / together, columns = together * a.width, threads = thread_count();
  // One head of such a graph could leave the other threads idle.
  const auto dominates = [&](Index nodes) {
    return threads > 1 && nodes >= kWorthSharing && 4 * threads * nodes * nodes > pairs * groups;
  };
  std::vector<Index> work_before(a.graphs * groups + 1);
  Index largest = 0;
  for (Index item = 0; item < a.graphs * groups; ++item) {
    const Index nodes = dominates(size(item / groups)) ? 0 : size(item / groups);
    work_before[item + 1] =
        work_before[item] + nodes * padded<T>(nodes) * (2 * columns + 16 * together);
    largest = std::max(largest, nodes);
  }
  const Partition parts(a.graphs * groups, [&](Index item) { return work_before[item]; });
  parts.run([&](Index, Index begin, Index end) {
    Worker worker(a, largest, together);
    for (Index item = begin; item < end; ++item) {
      const Index graph = item / groups, group = item % groups;
      if (dominates(size(graph))) continue;
      const Heads heads{a.ptr[graph], size(graph), group * columns, columns};
      prefetch_next(a, graph, group, groups);
      a.out.grad ? worker.backward(heads) : worker.forward(heads);
    }
  });
  for (Index graph = 0; graph < a.graphs; ++graph) {
    for (Index head = 0; dominates(size(graph)) && head < a.heads; ++head)
      run_together(a, {a.ptr[graph], size(graph), head * a.width, a.width});
  }
}

template <class T>
void run(const AttentionArguments<T>& a) {
  const Index together = a.heads % kLanes<T> ? kLanes<T> / 2 : kLanes<T>;
  Index pairs = 0;  // over the nodes, this is the size of a typical node's graph
  for (Index graph = 0; graph < a.graphs; ++graph) {
    pairs += (a.ptr[graph + 1] - a.ptr[graph]) * (a.ptr[graph + 1] - a.ptr[graph]);
  }
  const bool small = pairs * a.width <= kSmallGraph * a.q.value.rows;
  small&& together >= 4 && a.heads % together == 0 ? run<AcrossHeads<T>>(a, together, pairs)
                                                   : run<AcrossQueries<T>>(a, 1, pairs);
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

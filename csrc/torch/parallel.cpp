#include "common/parallel.h"

#include <ATen/Parallel.h>

#include <atomic>

namespace pyhybrid {

Index thread_count() { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

void run_tasks(Index count, const std::function<void(Index)>& task) {
  std::atomic<Index> next = 0;
  at::parallel_for(0, std::min(count, thread_count()), 1, [&](Index, Index) {
    for (Index mine = next++; mine < count; mine = next++) task(mine);
  });
}

}  // namespace pyhybrid

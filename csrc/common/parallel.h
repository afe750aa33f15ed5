// Torch's thread pool, for kernels that include no torch header.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "common/isa.h"

namespace pyhybrid {

// The threads that a call from here may use.
Index thread_count();

// Runs task(0) ... task(count - 1), each on the next free thread. A task may throw.
void run_tasks(Index count, const std::function<void(Index)>& task);

// Consecutive ranges of items with about equal work, at most one per thread. They depend on the
// input and the thread count alone, so sums over them repeat from run to run.
class Partition {
 public:
  // `work_before(i)` is the work in items [0, i), in multiply-adds or the like.
  template <class Work>
  Partition(Index items, Work work_before) : bounds_{0} {
    constexpr Index kWorthAThread = 1 << 17;
    const Index total = work_before(items);
    const Index parts = std::clamp<Index>(total / kWorthAThread, 1, thread_count());
    for (Index part = 1; part < parts; ++part) {
      Index low = bounds_.back(), high = items;
      while (low < high) {
        const Index middle = (low + high) / 2;
        work_before(middle) < total / parts* part ? low = middle + 1 : high = middle;
      }
      bounds_.push_back(low);
    }
    bounds_.push_back(items);
  }

  static Partition even(Index items, Index work_per_item) {
    return {items, [=](Index item) { return item * work_per_item; }};
  }

  Index size() const { return static_cast<Index>(bounds_.size()) - 1; }
  Index begin(Index part) const { return bounds_[part]; }
  Index end(Index part) const { return bounds_[part + 1]; }

  // Calls body(part, begin, end) for all parts in parallel.
  template <class Body>
  void run(Body body) const {
    run_tasks(size(), [&](Index part) { body(part, begin(part), end(part)); });
  }

 private:
  std::vector<Index> bounds_;
};

}  // namespace pyhybrid

#pragma once

#include "common/tile.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Lets threads add to the row of any node without atomics. A thread writes the rows of its
// own receivers in place, and keeps its sums for the other rows until all threads are done.
template <class T>
class NodeSums {
 public:
  NodeSums() = default;

  // The thread's receivers are [begin, end), and its senders lie within [low, high).
  // If `target` is absent, the sums are discarded.
  NodeSums(Matrix<T> target, Index columns, Index low, Index begin, Index end, Index high)
      : target_(target),
        low_(low),
        begin_(begin),
        end_(end),
        others_(target_ ? (high - low) - (end - begin) : 1, columns) {
    if (target_) clear(target_.row_range(begin, end - begin));
  }

  T* operator[](Index node) const {
    if (!target_) return others_.data;
    if (node < begin_) return others_[node - low_];
    return node < end_ ? target_[node] : others_[node - low_ - (end_ - begin_)];
  }

  void add_others() const {
    for (Index row = 0; target_ && row < others_.rows; ++row) {
      const Index node = low_ + row + (low_ + row < begin_ ? 0 : end_ - begin_);
      add_rows(target_[node], target_[node], others_[row], target_.columns);
    }
  }

 private:
  Matrix<T> target_;
  Index low_ = 0, begin_ = 0, end_ = 0;
  Tile<T> others_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// Memory that the next tile will need. `multiply` fetches it a few cache lines at a time, so the
// wait for it passes under the arithmetic of this tile.
#pragma once

#include <vector>

#include "common/matrix.h"
#include "common/simd.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr Index kCacheLine = 64;

// Asks for all cache lines of a matrix at once.
template <class T>
void prefetch(Matrix<T> matrix) {
  for (Index row = 0; matrix && row < matrix.rows; ++row) {
    for (Index c = 0; c < matrix.columns; c += kCacheLine / sizeof(T))
      __builtin_prefetch(matrix[row] + c);
  }
}

class Lookahead {
 public:
  void clear() {
    spans_.clear();
    next_span_ = 0;
  }

  // Those of the rows [first, first + count) that exist.
  template <class T>
  void add(Matrix<T> matrix, Index first, Index count = 1) {
    count = std::min(count, matrix.rows - first);
    if (!matrix || count <= 0) return;
    spans_.push_back({reinterpret_cast<const char*>(matrix[first]),
                      reinterpret_cast<const char*>(matrix[first + count - 1] + matrix.columns)});
  }

  void fetch(Index lines) {
    for (; lines > 0 && next_span_ < spans_.size(); ++next_span_) {
      auto [begin, end] = spans_[next_span_];
      for (; lines > 0 && begin < end; --lines, begin += kCacheLine)
        __builtin_prefetch(begin, 0, 2);
      spans_[next_span_].begin = begin;
      if (begin < end) return;
    }
  }

 private:
  struct Span {
    const char *begin, *end;
  };
  std::vector<Span> spans_;
  size_t next_span_ = 0;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

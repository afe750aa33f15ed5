#include "common/multiply.h"
#include "common/parallel.h"
#include "soap/step.h"

namespace pyhybrid {
namespace {

template <class T>
struct Thread {
  template <class Body>
  PYHYBRID_INLINE static void cells(Index rows, Index columns, Body body) {
    for (Index row = 0; row < rows; ++row) {
#pragma GCC ivdep
      for (Index column = 0; column < columns; ++column) body(row, column);
    }
  }

  static void transpose(Matrix<T> target, Input<T> source) { pyhybrid::transpose(target, source); }

  static void multiply(Matrix<T> product, Input<T> a, bool turned, Input<T> b) {
    product.columns = b.columns = padded<T>(b.columns);
    pyhybrid::multiply<T>(product, turned ? transposed(a) : as_is(a), b);
  }

  static void dot_rows(T* dots, Input<T> matrix, const T* vector) {
    for (Index row = 0; row < matrix.rows; ++row) {
      Vec<T> sum{};
      for_vectors<T>(matrix.columns, [&](Index c, Index n) PYHYBRID_INLINE {
        sum += load(matrix[row] + c, n) * load(vector + c, n);
      });
      dots[row] = lane_sum(sum);
    }
  }
};

}  // namespace

template <Isa isa, class T>
void Soap<isa, T>::run(const SoapArguments<T>& a) {
  const auto work_before = [&](Index block) {
    const WeightBlock& last = a.blocks[a.block_count - 1];
    const Index state =
        block < a.block_count ? a.blocks[block].state : last.state + last.state_size();
    return state * kLongestSide;
  };
  Partition(a.block_count, work_before).run([&](Index, Index begin, Index end) {
    const Tile<T> work(kSoapWorkRows, kLongestSide);
    for (Index block = begin; block < end; ++block) SoapStep<T, Thread<T>>(a, block, work).run();
  });
}

template struct Soap<Isa::PYHYBRID_ISA, float>;
template struct Soap<Isa::PYHYBRID_ISA, double>;

}  // namespace pyhybrid

#include "gpu/loops.h"
#include "soap/step.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct BlockOfThreads {
  template <class Body>
  PYHYBRID_DEVICE static void cells(Index rows, Index columns, Body body) {
    const int width = columns, count = rows * columns;
    for (int cell = thread_index(); cell < count; cell += kBlockThreads) {
      body(cell / width, cell % width);
    }
    sync_block();
  }

  PYHYBRID_DEVICE static void transpose(Matrix<T> target, Input<T> source) {
    cells(target.rows, target.columns, [=](Index i, Index j) { target[i][j] = source[j][i]; });
  }

  // A thread takes several rows, so that it reads each value of b once for all of them.
  PYHYBRID_DEVICE static void multiply(Matrix<T> product, Input<T> a, bool turned, Input<T> b) {
    constexpr int kRows = 4;
    const int row_step = turned ? 1 : a.stride, term_step = turned ? a.stride : 1;
    const int last = product.rows - 1, terms = b.rows, stride = b.stride;
    cells(blocks_for(product.rows, kRows), product.columns, [=](int group, int column) {
      T sums[kRows] = {};
      for (int term = 0; term < terms; ++term) {
        const T factor = b.data[term * stride + column];
        PYHYBRID_UNROLL
        for (int i = 0; i < kRows; ++i) {
          sums[i] += a.data[vmin(group * kRows + i, last) * row_step + term * term_step] * factor;
        }
      }
      PYHYBRID_UNROLL
      for (int i = 0; i < kRows; ++i) {
        if (group * kRows + i <= last) product[group * kRows + i][column] = sums[i];
      }
    });
  }

  PYHYBRID_DEVICE static void dot_rows(T* dots, Input<T> matrix, const T* vector) {
    const int warps = kBlockThreads / warp_lanes();
    for (int row = thread_index() / warp_lanes(); row < matrix.rows; row += warps) {
      const T sum = row_sum<T>(matrix.columns, [&](int c) { return matrix[row][c] * vector[c]; });
      if (lane_index() == 0) dots[row] = sum;
    }
    sync_block();
  }
};

}  // namespace PYHYBRID_ISA

template <class T>
void Soap<Isa::gpu, T>::run(Queue& queue, const SoapArguments<T>& a) {
  const Matrix<T> work = queue.scratch<T>(a.block_count * kSoapWorkRows, kLongestSide);
  launch(queue, {a.block_count}, [=] PYHYBRID_DEVICE() {
    const Index block = block_index();
    SoapStep<T, BlockOfThreads<T>>(a, block, work.row_range(block * kSoapWorkRows, kSoapWorkRows))
        .run();
  });
}

template struct Soap<Isa::gpu, float>;
template struct Soap<Isa::gpu, double>;

}  // namespace pyhybrid

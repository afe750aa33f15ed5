// A matrix product whose factors and result are functions of a row and a column, so that
// activations, scalers and biases need no pass over memory of their own.
#pragma once

#include "gpu/loops.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// The result is [rows, columns], and each value a sum of `depth` terms. A factor is `deep` if
// consecutive terms, rather than consecutive rows or columns, are neighbours in its memory.
struct Product {
  Index rows, columns, depth;
  bool left_deep, right_deep;
};

// A matrix as a factor whose lines are its rows, or its columns.
template <class T>
struct ByRows {
  Input<T> matrix;
  PYHYBRID_DEVICE T operator()(Index line, Index term) const { return matrix[line][term]; }
};

template <class T>
struct ByColumns {
  Input<T> matrix;
  PYHYBRID_DEVICE T operator()(Index line, Index term) const { return matrix[term][line]; }
};

// A block makes kTile x kTile values, a thread 4 x 4 of them, from kStep terms at a time.
inline constexpr int kTile = 64, kStep = 16, kTileSide = kTile / 4;

template <class T>
struct alignas(16) Four {
  T values[4];
};

// kStep terms for a block's rows or columns. A thread takes every sixteenth of those, so that
// threads write neighbouring results, and finds its four side by side here.
template <class T>
struct Panel {
  Four<T> terms[kStep][kTileSide + 1];

  PYHYBRID_DEVICE static int line(bool deep, int i) {
    return (deep ? thread_index() / kStep : thread_index() % kTileSide) + kTileSide * i;
  }
  PYHYBRID_DEVICE static int term(bool deep) {
    return deep ? thread_index() % kStep : thread_index() / kTileSide;
  }

  // This thread's share, of the lines from `first` and the terms from `start`.
  template <class Factor>
  PYHYBRID_DEVICE static Four<T> fetch(const Factor& factor, bool deep, Index first, Index lines,
                                       Index start, Index end) {
    Four<T> share{};
    PYHYBRID_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (first + line(deep, i) < lines && start + term(deep) < end)
        share.values[i] = factor(first + line(deep, i), start + term(deep));
    }
    return share;
  }

  PYHYBRID_DEVICE void keep(bool deep, const Four<T>& share) {
    terms[term(deep)][line(deep, 0)] = share;
  }
};

// Calls put(row, column, the sum over k of left(row, k) right(column, k)).
template <class T, class Left, class Right, class Put>
void multiply(Queue& queue, Product p, Left left, Right right, Put put) {
  const Index across = blocks_for(p.columns, kTile), tiles = across * blocks_for(p.rows, kTile);
  if (tiles == 0) return;
  // Long sums with few results, as in a weight's gradient, are split to occupy the device.
  const Index parts = p.depth < 256 ? 1 : std::clamp<Index>(512 / tiles, 1, p.depth / 64);
  const Index part_depth = blocks_for(p.depth, parts * kStep) * kStep;
  const Matrix<T> sums = parts > 1 ? queue.scratch<T>(parts, p.rows * p.columns) : Matrix<T>{};

  launch(queue, {tiles * parts, kBlockThreads, 2 * sizeof(Panel<T>)}, [=] PYHYBRID_DEVICE() {
    const unsigned tile = unsigned(block_index()) % unsigned(tiles);
    const Index part = unsigned(block_index()) / unsigned(tiles);
    const Index top = Index(tile / unsigned(across)) * kTile,
                side = tile % unsigned(across) * kTile;
    const Index end = vmin(p.depth, (part + 1) * part_depth);
    const int y = thread_index() / kTileSide, x = thread_index() % kTileSide;
    Panel<T>* const panels = static_cast<Panel<T>*>(shared_memory());

    T sum[4][4] = {};
    Four<T> next_left, next_right;
    // Each round fetches the next terms before it multiplies those of the round before.
    for (Index first = part * part_depth, start = first;; start += kStep) {
      next_left = Panel<T>::fetch(left, p.left_deep, top, p.rows, start, end);
      next_right = Panel<T>::fetch(right, p.right_deep, side, p.columns, start, end);
      if (start > first) {
        constexpr int kTogether =
            sizeof(T) == 4 ? kStep : 1;  // unrolling the rest is slow to build
        for (int k = 0; k < kStep; k += kTogether) {
          PYHYBRID_UNROLL
          for (int step = k; step < k + kTogether; ++step) {
            const Four<T> a = panels[0].terms[step][y], b = panels[1].terms[step][x];
            PYHYBRID_UNROLL
            for (int i = 0; i < 16; ++i)
              sum[i / 4][i % 4] = multiply_add(sum[i / 4][i % 4], a.values[i / 4], b.values[i % 4]);
          }
        }
      }
      if (start >= end) break;
      sync_block();
      panels[0].keep(p.left_deep, next_left);
      panels[1].keep(p.right_deep, next_right);
      sync_block();
    }

    PYHYBRID_UNROLL
    for (int i = 0; i < 16; ++i) {
      const Index row = top + y + i / 4 * kTileSide, column = side + x + i % 4 * kTileSide;
      if (row >= p.rows || column >= p.columns) continue;
      if (sums) {
        sums[part][row * p.columns + column] = sum[i / 4][i % 4];
      } else {
        put(row, column, sum[i / 4][i % 4]);
      }
    }
  });
  if (!sums) return;
  add_up(queue, sums, [=] PYHYBRID_DEVICE(Index cell, T sum) {
    const unsigned row = unsigned(cell) / unsigned(p.columns);
    put(row, cell - row * p.columns, sum);
  });
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

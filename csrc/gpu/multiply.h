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

// A factor's second stage, once its values have arrived. Factors that have one overload this.
template <class Factor, class T>
PYHYBRID_DEVICE T finish(const Factor&, Index, T value) {
  return value;
}

// A matrix as the result.
template <class T>
struct Into {
  Matrix<T> matrix;
  PYHYBRID_DEVICE void operator()(Index row, Index column, T sum) const {
    matrix[row][column] = sum;
  }
};

struct Unadjusted {
  template <class T>
  PYHYBRID_DEVICE T operator()(Index, Index, T sum) const {
    return sum;
  }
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

  // This thread's share, of the lines from `first` and the terms from `start`. Indices are clamped
  // and not tested, since a branch would make each load wait for the one before.
  template <class Factor>
  PYHYBRID_DEVICE static Four<T> fetch(const Factor& factor, bool deep, Index first, Index lines,
                                       Index start, Index end) {
    Four<T> share;
    PYHYBRID_UNROLL
    for (int i = 0; i < 4; ++i)
      share.values[i] =
          factor(vmin(first + line(deep, i), lines - 1), vmin(start + term(deep), end - 1));
    return share;
  }

  template <class Factor>
  PYHYBRID_DEVICE void keep(const Factor& factor, bool deep, Index first, Index terms_left,
                            Four<T> share) {
    PYHYBRID_UNROLL
    for (int i = 0; i < 4; ++i)
      share.values[i] = finish(factor, first + line(deep, i), share.values[i]);
    terms[term(deep)][line(deep, 0)] = term(deep) < terms_left ? share : Four<T>{};
  }
};

// Calls put(row, column, adjust(row, column, the sum over k of left(row, k) right(column, k))).
// `adjust` does the reading, so that all of a thread's loads come before its first store.
template <class T, class Left, class Right, class Put, class Adjust = Unadjusted>
void multiply(Queue& queue, Product p, Left left, Right right, Put put, Adjust adjust = {}) {
  const Index across = blocks_for(p.columns, kTile), tiles = across * blocks_for(p.rows, kTile);
  if (tiles == 0) return;
  // Long sums with few results, as in a weight's gradient, are split to occupy the device.
  const Index parts = p.depth < 128 ? 1 : std::clamp<Index>(512 / tiles, 1, p.depth / 48);
  const Index part_depth = blocks_for(p.depth, parts * kStep) * kStep;
  const Matrix<T> sums = parts > 1 ? queue.scratch<T>(parts, p.rows * p.columns) : Matrix<T>{};

  launch(queue, {tiles * parts, kBlockThreads, 2 * sizeof(Panel<T>)}, [=] PYHYBRID_DEVICE() {
    const unsigned tile = unsigned(block_index()) % unsigned(tiles);
    const Index part = unsigned(block_index()) / unsigned(tiles);
    const Index top = Index(tile / unsigned(across)) * kTile,
                side = tile % unsigned(across) * kTile;
    const Index first = part * part_depth, end = vmin(p.depth, first + part_depth);
    const int y = thread_index() / kTileSide, x = thread_index() % kTileSide;
    Panel<T>* const panels = static_cast<Panel<T>*>(shared_memory());

    T sum[16] = {};
    Four<T> next_left, next_right;
    const auto fetch = [&](Index start) {
      next_left = Panel<T>::fetch(left, p.left_deep, top, p.rows, start, end);
      next_right = Panel<T>::fetch(right, p.right_deep, side, p.columns, start, end);
    };
    if (first < end) fetch(first);
    for (Index start = first; start < end; start += kStep) {
      sync_block();
      panels[0].keep(left, p.left_deep, top, end - start, next_left);
      panels[1].keep(right, p.right_deep, side, end - start, next_right);
      sync_block();
      fetch(start + kStep);                                  // it arrives during the products
      constexpr int kTogether = sizeof(T) == 4 ? kStep : 1;  // unrolling more is slow to build
      for (int k = 0; k < kStep; k += kTogether) {
        PYHYBRID_UNROLL
        for (int step = k; step < k + kTogether; ++step) {
          const Four<T> a = panels[0].terms[step][y], b = panels[1].terms[step][x];
          PYHYBRID_UNROLL
          for (int i = 0; i < 16; ++i)
            sum[i] = multiply_add(sum[i], a.values[i / 4], b.values[i % 4]);
        }
      }
    }

    const auto for_results = [&](auto body) {
      PYHYBRID_UNROLL
      for (int i = 0; i < 16; ++i)
        body(top + y + i / 4 * kTileSide, side + x + i % 4 * kTileSide, sum[i]);
    };
    if (sums) {
      return for_results([&](Index row, Index column, T value) {
        if (row < p.rows && column < p.columns) sums[part][row * p.columns + column] = value;
      });
    }
    for_results([&](Index row, Index column, T& value) {
      value = adjust(vmin(row, p.rows - 1), vmin(column, p.columns - 1), value);
    });
    // In place of an input, another thread may still be reading a clamped result; it drops that.
    for_results([&](Index row, Index column, T value) {
      if (row < p.rows && column < p.columns) put(row, column, value);
    });
  });
  if (!sums) return;
  add_up(queue, sums, [=] PYHYBRID_DEVICE(Index cell, T sum) {
    const Index row = unsigned(cell) / unsigned(p.columns), column = cell - row * p.columns;
    put(row, column, adjust(row, column, sum));
  });
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

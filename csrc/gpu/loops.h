// The shapes that most GPU kernels have. No sum uses atomics, so results repeat.
#pragma once

#include <algorithm>

#include "common/arithmetic.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

constexpr Index blocks_for(Index items, Index per_block) {
  return (items + per_block - 1) / per_block;
}

// The sum over an aligned group of lanes, in each of them.
template <Plain T>
PYHYBRID_DEVICE T group_sum(T value, int group) {
  for (int distance = group / 2; distance > 0; distance /= 2)
    value += exchange(value, distance, group);
  return value;
}

template <class T>
PYHYBRID_DEVICE Dual<T> group_sum(Dual<T> x, int group) {
  return {group_sum(x.value, group), group_sum(x.tangent, group)};
}

template <class T>
PYHYBRID_DEVICE T warp_sum(T value) {
  return group_sum(value, warp_lanes());
}

PYHYBRID_DEVICE inline int lane_index() { return thread_index() & (warp_lanes() - 1); }

// Calls body(row, column), each on a thread of its own.
template <class Body>
void for_cells(Queue& queue, Index rows, Index columns, Body body) {
  const Index cells = rows * columns;
  launch(queue, {blocks_for(cells, kBlockThreads)}, [=] PYHYBRID_DEVICE() {
    const Index cell = block_index() * kBlockThreads + thread_index();
    if (cell >= cells) return;
    // A 64-bit division takes several times as long.
    const Index row = cells >> 32 ? cell / columns : unsigned(cell) / unsigned(columns);
    body(row, int(cell - row * columns));
  });
}

// Calls body(row) in all lanes of one warp. They share out the columns with `for_columns`.
template <class Body>
void for_rows(Queue& queue, Index rows, Body body) {
  launch(queue, {blocks_for(rows, kBlockThreads / kFewestLanes)}, [=] PYHYBRID_DEVICE() {
    const int warps = kBlockThreads / warp_lanes();
    for (Index row = block_index() * warps + thread_index() / warp_lanes(); row < rows;
         row += block_count() * warps) {
      body(row);
    }
  });
}

template <class Body>
PYHYBRID_DEVICE void for_columns(Index columns, Body body) {
  for (int column = lane_index(); column < columns; column += warp_lanes()) body(column);
}

// The sum of term(column), in all lanes of the warp.
template <class T, class Term>
PYHYBRID_DEVICE T row_sum(Index columns, Term term) {
  T sum{};
  for_columns(columns, [&](int column) { sum += term(column); });
  return warp_sum(sum);
}

// Calls put(part, column, sum of term(row, column) over the rows of that part).
template <class T, class Term, class Put>
void sum_parts(Queue& queue, Index rows, Index columns, Index parts, Term term, Put put) {
  constexpr int kSide = 16;
  static_assert(kSide * kSide == kBlockThreads);
  const Index across = blocks_for(columns, kSide), part_rows = blocks_for(rows, parts);
  launch(queue, {across * parts, kBlockThreads, kBlockThreads * sizeof(T)}, [=] PYHYBRID_DEVICE() {
    const Index part = block_index() / across, end = vmin(rows, (part + 1) * part_rows);
    const Index column = block_index() % across * kSide + thread_index() % kSide;
    T sum{};
    for (Index row = part * part_rows + thread_index() / kSide; column < columns && row < end;
         row += kSide) {
      sum += term(row, column);
    }
    T* const sums = static_cast<T*>(shared_memory());
    sums[thread_index()] = sum;
    sync_block();
    if (thread_index() >= kSide || column >= columns) return;
    for (int other = 1; other < kSide; ++other) sum += sums[thread_index() + other * kSide];
    put(part, column, sum);
  });
}

// Calls put(column, sum of that column).
template <class T, class Put>
void add_up(Queue& queue, Matrix<T> parts, Put put) {
  sum_parts<T>(
      queue, parts.rows, parts.columns, 1,
      [=] PYHYBRID_DEVICE(Index row, Index column) { return parts[row][column]; },
      [=] PYHYBRID_DEVICE(Index, Index column, T sum) { put(column, sum); });
}

// Calls put(column, sum of term(row, column) over all rows).
template <class T, class Term, class Put>
void sum_columns(Queue& queue, Index rows, Index columns, Term term, Put put) {
  const Matrix<T> parts = queue.scratch<T>(std::clamp<Index>(rows / 64, 1, 256), columns);
  sum_parts<T>(queue, rows, columns, parts.rows, term,
               [=] PYHYBRID_DEVICE(Index part, Index column, T sum) { parts[part][column] = sum; });
  add_up(queue, parts, put);
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

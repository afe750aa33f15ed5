// A small symmetric matrix in a GPU's shared memory, and its reduction to a tridiagonal one, T.
#pragma once

#include "gpu/loops.h"
#include "laplacian/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// This many lanes share the work on one eigenvalue or eigenvector.
inline constexpr int kTeamLanes = 8;

// Calls body(index) for this lane's share of a vector, which is the same in every call.
template <class Body>
PYHYBRID_DEVICE void for_team_entries(int count, Body body) {
  for (int index = thread_index() % kTeamLanes; index < count; index += kTeamLanes) body(index);
}

// In all lanes of the team.
PYHYBRID_DEVICE inline double team_dot(const double* a, const double* b, int count) {
  double sum = 0;
  for_team_entries(count, [&](int index) { sum += a[index] * b[index]; });
  return group_sum(sum, kTeamLanes);
}

class BlockTridiagonal {
 public:
  static constexpr int doubles_for(int size) { return (size + 3) * size; }

  PYHYBRID_DEVICE BlockTridiagonal(int size, double* memory)
      : size(size),
        matrix_(memory),
        diagonal_(memory + size * size),
        coupling_(diagonal_ + size),
        scales_(coupling_ + size) {}

  // By the whole block, a thread to a column, once the matrix is filled and the block has met. Its
  // norm should be of order one. Each thread takes the short sums for itself, so a row needs two
  // barriers and no exchange. `u` and `product` are room for a vector each.
  PYHYBRID_DEVICE void reduce(double* u, double* product) const {
    const int column = thread_index();
    for (int row = size - 1; row > 0; --row) {
      double* const pivot_row = at(row);
      const double* const own = at(0) + vmin(column, row - 1);
      double rest = 0, sum = 0;
      for (int index = 0; index < row - 1; ++index) {
        rest += pivot_row[index] * pivot_row[index];
        sum += pivot_row[index] * own[index * size];
      }
      const Householder reflection = householder(rest, pivot_row[row - 1], size);
      if (column == 0) coupling_[row] = reflection.coupling, scales_[row] = reflection.scale;
      if (reflection.scale == 0) continue;
      if (column < row) {
        u[column] = column == row - 1 ? reflection.last : pivot_row[column];
        product[column] = reflection.scale * (sum + reflection.last * own[(row - 1) * size]);
      }
      sync_block();
      if (column < row) {
        pivot_row[column] = u[column];
        reflect_column(column, row, u, product, reflection.scale);
      }
      sync_block();
    }
    if (column < size) diagonal_[column] = at(column)[column];
    if (column == 0) coupling_[0] = 0;
    sync_block();
  }

  // How many eigenvalues are below `bound`: the changes of sign among the leading minors of
  // T - bound. Unlike pivots, minors follow from one another without a slow division.
  PYHYBRID_DEVICE int count_below(double bound) const {
    constexpr int kRowsWithoutUnderflow = 8;
    double minor = 1, before = 0;
    int changes = 0;
    for (int first = 0; first < size; first += kRowsWithoutUnderflow) {
      PYHYBRID_UNROLL
      for (int step = 0; step < kRowsWithoutUnderflow; ++step) {
        // Rows past the end are computed and not counted, which spares a branch.
        const int row = vmin(first + step, size - 1);
        // Never zero, or one zero minor would make all later ones zero.
        const double square = coupling_[row] * coupling_[row] + kEpsilon * kEpsilon;
        const double next = (diagonal_[row] - bound) * minor - square * before;
        changes += (first + step < size) & ((next < 0) != (minor < 0));
        before = minor, minor = next;
      }
      const double magnitude = std::fabs(minor) + std::fabs(before);
      if (magnitude < 1e-30) minor /= magnitude, before /= magnitude;
    }
    return changes;
  }

  // The LDL factors of T - shift.
  PYHYBRID_DEVICE void factor(double shift, double* __restrict__ inverse_pivots) const {
    double inverse = 0;
    for (int row = 0; row < size; ++row) {
      const double pivot = diagonal_[row] - shift - coupling_[row] * coupling_[row] * inverse;
      inverse_pivots[row] = inverse = 1 / (std::fabs(pivot) < kEpsilon ? kEpsilon : pivot);
    }
  }

  // Multiplies `vector` by the inverse of T - shift.
  PYHYBRID_DEVICE void solve(const double* __restrict__ inverse_pivots,
                             double* __restrict__ vector) const {
    double entry = 0;
    for (int row = 0; row < size; ++row)
      vector[row] = entry = (vector[row] - coupling_[row] * entry) * inverse_pivots[row];
    for (int row = size - 2; row >= 0; --row)
      vector[row] = entry = vector[row] - coupling_[row + 1] * inverse_pivots[row] * entry;
  }

  // By a team: turns an eigenvector of T into one of the matrix.
  PYHYBRID_DEVICE void undo_reflections(double* vector) const {
    for (int row = 2; row < size; ++row) {
      if (scales_[row] == 0) continue;
      const double* const u = at(row);
      const double overlap = scales_[row] * team_dot(u, vector, row);
      for_team_entries(row, [&](int index) { vector[index] -= overlap * u[index]; });
    }
  }

  // A row of the matrix. After `reduce`, it holds its reflection's u.
  PYHYBRID_DEVICE double* at(int row) const { return matrix_ + row * size; }

  const int size;

 private:
  // Subtracts u w^T + w u^T, where w = product - (scale / 2) (product . u) u.
  PYHYBRID_DEVICE void reflect_column(int column, int rows, const double* u, const double* product,
                                      double scale) const {
    double overlap = 0;
    for (int index = 0; index < rows; ++index) overlap += product[index] * u[index];
    const double by_product = u[column], by_u = product[column] - scale * overlap * u[column];
    // Reads come in fours, since the compiler would not move one past a write.
    for (int first = 0; first < rows; first += 4) {
      double entries[4];
      PYHYBRID_UNROLL
      for (int step = 0; step < 4; ++step) {
        const int row = vmin(first + step, rows - 1);
        entries[step] = at(row)[column] - (by_u * u[row] + by_product * product[row]);
      }
      PYHYBRID_UNROLL
      for (int step = 0; step < 4; ++step) {
        if (first + step < rows) at(first + step)[column] = entries[step];
      }
    }
  }

  // `coupling_` joins a row to the one before.
  double *const matrix_, *const diagonal_, *const coupling_, *const scales_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

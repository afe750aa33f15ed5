// The dense symmetric eigenproblem: Householder reduction, then the QL algorithm.
//
// The reflections and rotations are recorded and replayed on the eigenvectors asked for. That is
// cheap for a few, and unlike inverse iteration it is orthogonal at repeated eigenvalues too.
#pragma once

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "common/matrix.h"
#include "graph/vectors.h"
#include "laplacian/formulas.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// One entry of each of eight vectors.
using Strip = Pack<DoubleVec, 8 / kLanes<double>>;

class SymmetricEigen {
 public:
  // `fill` gets a matrix of zeros and writes both triangles. Its norm should be of order one.
  template <class Fill>
  SymmetricEigen(int size, Fill fill)
      : size_(size),
        storage_(size * padded<double>(size) / kLanes<double>),
        matrix_{reinterpret_cast<double*>(storage_.data()), size, size, padded<double>(size)},
        diagonal_(size),
        off_diagonal_(size),
        order_(size) {
    fill(matrix_);
    reduce();
    diagonalise();
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int index) { return diagonal_[index]; });
  }
  SymmetricEigen(const SymmetricEigen&) = delete;

  // In rising order.
  std::vector<double> values() const {
    std::vector<double> values(size_);
    for (int rank = 0; rank < size_; ++rank) values[rank] = diagonal_[order_[rank]];
    return values;
  }

  // The unit eigenvectors of `count` values from `first` on, one after the other.
  std::vector<double> vectors(int first, int count) const {
    std::vector<double> vectors(Index{count} * size_);
    std::vector<Strip> strip;
    for (int done = 0; done < count; done += Strip::kWidth) {
      const int lanes = std::min(Strip::kWidth, count - done);
      strip.assign(size_, {});
      for (int lane = 0; lane < lanes; ++lane) strip[order_[first + done + lane]].set(lane, 1);
      undo_rotations(strip.data());
      undo_reflections(strip.data());
      for (int lane = 0; lane < lanes; ++lane) {
        double* vector = &vectors[Index{done + lane} * size_];
        for (int index = 0; index < size_; ++index) vector[index] = strip[index].get(lane);
      }
    }
    return vectors;
  }

 private:
  // I - scale u u^T, where u is what lies left of the diagonal in this row of the matrix.
  struct Reflection {
    int row;
    double scale;
  };

  // Of the entries `index` and `index + 1`.
  struct Rotation {
    double cosine, sine;
    int index;
  };

  // Finds the reflection that clears a row left of its subdiagonal, and returns its scale.
  double reflect_row(int row) {
    double* u = matrix_[row];
    const auto [coupling, last, scale] = householder(dot(u, u, row - 1), u[row - 1], size_);
    off_diagonal_[row - 1] = coupling;
    u[row - 1] = last;
    if (scale != 0) reflections_.push_back({row, scale});
    return scale;
  }

  // Works up from the last row. A reflection changes the rows above by -(v w^T + w v^T), and that
  // is put off until they are read for the next one, so each costs one pass over the matrix.
  // Whole vectors spill past the active columns, into entries that are not read again.
  void reduce() {
    const Index stride = matrix_.stride;
    std::vector<double> scratch(3 * stride);
    double *v = scratch.data(), *w = v + stride, *product = w + stride;
    const auto update = [=](double* target, double own_v, double own_w, Index at) PYHYBRID_INLINE {
      const DoubleVec entries = load(target + at) - own_v * load(w + at) - own_w * load(v + at);
      store(target + at, entries);
      return entries;
    };
    reflections_.reserve(size_);
    bool pending = false;
    for (int row = size_ - 1; row >= 0; --row) {
      double* u = matrix_[row];
      for (Index at = 0; at <= row; at += kLanes<double>) update(u, v[row], w[row], at);
      diagonal_[row] = u[row];
      const double scale = row > 0 ? reflect_row(row) : 0;
      if (scale == 0 && !pending) continue;

      std::fill_n(product, stride, 0.0);
      for (int index = 0; index < row; ++index) {
        double* target = matrix_[index];
        const double weight = scale * u[index], own_v = v[index], own_w = w[index];
        for (Index at = 0; at < row; at += kLanes<double>) {
          add_to(product + at, weight * update(target, own_v, own_w, at));
        }
      }
      const double correction = scale / 2 * dot(product, u, row);
      for (Index at = 0; at < row; at += kLanes<double>) {
        store(v + at, load(u + at));
        store(w + at, load(product + at) - correction * load(u + at));
      }
      pending = scale != 0;
    }
  }

  void diagonalise() {
    rotations_.reserve(size_ * std::min(size_, 256) * 5 / 4);
    for (int first = 0; first < size_; ++first) {
      for (int sweeps = 0;; ++sweeps) {
        int last = first;
        while (std::abs(off_diagonal_[last]) > kEpsilon) ++last;  // the final one is zero
        if (last == first) break;
        if (sweeps == 100) throw std::runtime_error("the QL algorithm did not converge");
        sweep(first, last);
      }
    }
  }

  // One QL step with Wilkinson's shift, on a block whose off-diagonal has no zero.
  void sweep(int first, int last) {
    double *d = diagonal_.data(), *e = off_diagonal_.data();
    const double half_gap = (d[first + 1] - d[first]) / 2, square = e[first] * e[first];
    const double root = std::copysign(std::sqrt(half_gap * half_gap + square), half_gap);
    const double shift = d[first] - square / (half_gap + root);
    double pivot = d[last] - shift, cosine = 1, sine = 0;
    for (int index = last - 1; index >= first; --index) {
      const double coupling = e[index], shifted = d[index] - shift;
      const double turned_coupling = cosine * coupling, turned_pivot = cosine * pivot;
      // Each pivot waits for the last, so the root and the division are arranged to overlap.
      const double radius_squared = pivot * pivot + coupling * coupling;
      const double radius = std::sqrt(radius_squared), inverse_square = 1 / radius_squared;
      e[index + 1] = sine * radius;
      cosine = pivot * inverse_square * radius;
      sine = coupling * inverse_square * radius;
      pivot = (pivot * shifted - coupling * turned_coupling) * inverse_square * radius;
      d[index + 1] = shift + turned_pivot + sine * (cosine * turned_coupling + sine * shifted);
      rotations_.push_back({cosine, sine, index});
    }
    e[first] = sine * pivot;
    d[first] = shift + cosine * pivot;
  }

  void undo_rotations(Strip* strip) const {
    for (auto rotation = rotations_.rbegin(); rotation != rotations_.rend(); ++rotation) {
      const auto [cosine, sine, index] = *rotation;
      const Strip upper = strip[index], lower = strip[index + 1];
      strip[index] = cosine * upper + sine * lower;
      strip[index + 1] = cosine * lower + -sine * upper;
    }
  }

  void undo_reflections(Strip* strip) const {
    for (auto reflection = reflections_.rbegin(); reflection != reflections_.rend(); ++reflection) {
      const auto [row, scale] = *reflection;
      const double* u = matrix_[row];
      Strip overlap{};
      for (int index = 0; index < row; ++index) overlap += u[index] * strip[index];
      overlap = -scale * overlap;
      for (int index = 0; index < row; ++index) strip[index] += u[index] * overlap;
    }
  }

  int size_;
  std::vector<DoubleVec> storage_;
  Matrix<double> matrix_;
  std::vector<double> diagonal_, off_diagonal_;
  std::vector<int> order_;
  std::vector<Reflection> reflections_;
  std::vector<Rotation> rotations_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The step of one block, for both devices. A `Team` is a CPU thread or a GPU's block of threads:
//   cells(rows, columns, body)     calls body(row, column) for each
//   transpose(target, source)
//   multiply(product, a, turned, b)   a b, or a^T b; `product` and `b` are work space
//   dot_rows(dots, matrix, vector)
// Each call ends before the next begins.
#pragma once

#include <cmath>

#include "soap/soap.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// A team's work space has this many square matrices, and then two rows.
inline constexpr int kSoapSquares = 4;
inline constexpr Index kSoapWorkRows = kSoapSquares * kLongestSide + 2;

template <class T, class Team>
class SoapStep {
 public:
  PYHYBRID_SHARED SoapStep(const SoapArguments<T>& a, Index block, Matrix<T> work)
      : a_(a), block_(a.blocks[block]), work_(work), step_(static_cast<int>(a.controls->step)) {
    T* next = a.state + block_.state;
    const auto take = [&](Index rows, Index columns) {
      next += rows * columns;
      return Matrix<T>{next - rows * columns, rows, columns};
    };
    const Index rows = block_.rows, columns = block_.columns;
    mean_ = take(rows, columns), squares_ = take(rows, columns);
    left_.basis = take(rows, rows), left_.products = take(rows, rows);
    right_.basis = take(columns, columns), right_.products = take(columns, columns);
  }

  PYHYBRID_SHARED void run() const {
    if (a_.controls->stopped != 0) return;
    if (step_ == 1) start(left_), start(right_);
    const Matrix<T> rotated = square(2, block_.rows, block_.columns);
    rotate_gradient(rotated);
    add_products(rotated);
    adam(rotated);
    apply(rotated);
    if (step_ <= kRefreshPeriod || step_ % kRefreshPeriod == 0)
      refresh(left_, true), refresh(right_, false);
  }

 private:
  // What each step keeps of Adam's mean and squares, and of the products.
  static constexpr T kBeta1 = 0.95, kBeta2 = 0.99, kBeta3 = 0.99;
  static constexpr T kDamping = 0.03, kRidge = 1e-5, kEpsilon = 1e-8, kTiny = 1e-30;
  static constexpr int kRefreshPeriod = 20;

  // The basis has a vector in each row. The moments and products are kept in the bases.
  struct Side {
    Matrix<T> basis, products;
  };

  struct Term {
    PYHYBRID_SHARED Term(Input<T> matrix, bool turned = false) : matrix(matrix), turned(turned) {}
    PYHYBRID_SHARED Term(Matrix<T> matrix) : matrix(matrix), turned(false) {}
    PYHYBRID_SHARED Index rows() const { return turned ? matrix.columns : matrix.rows; }
    PYHYBRID_SHARED Index columns() const { return turned ? matrix.rows : matrix.columns; }

    Matrix<const T> matrix;
    bool turned;
  };

  PYHYBRID_SHARED static Term turned(Input<T> matrix) { return {matrix, true}; }
  PYHYBRID_SHARED static auto into(Matrix<T> target) {
    return [=](Index row, Index column, T value) { target[row][column] = value; };
  }

  // The first two belong to `product`.
  PYHYBRID_SHARED Matrix<T> square(int number, Index rows, Index columns) const {
    return {work_[number * kLongestSide], rows, columns, work_.stride};
  }
  PYHYBRID_SHARED T* work_row(int number) const {
    return work_[kSoapSquares * kLongestSide + number];
  }

  // Calls put(row, column, value) for a b. It may overwrite either of them.
  template <class Put>
  PYHYBRID_SHARED void product(Term a, Term b, Put put) const {
    const Matrix<T> copy = square(0, b.rows(), b.columns());
    const Matrix<T> result = square(1, a.rows(), b.columns());
    if (b.turned) {
      Team::transpose(copy, b.matrix);
    } else {
      Team::cells(copy.rows, copy.columns, [=](Index i, Index j) { copy[i][j] = b.matrix[i][j]; });
    }
    Team::multiply(result, a.matrix, a.turned, copy);
    Team::cells(result.rows, result.columns, [=](Index i, Index j) { put(i, j, result[i][j]); });
  }

  PYHYBRID_SHARED static void start(Side side) {
    Team::cells(side.basis.rows, side.basis.rows,
                [=](Index i, Index j) { side.basis[i][j] = i == j; });
  }

  PYHYBRID_SHARED void rotate_gradient(Matrix<T> rotated) const {
    const Matrix<const T> gradient{a_.gradient + block_.start, block_.rows, block_.columns,
                                   block_.stride};
    const T scale = T(1) / a_.controls->excess;
    product(left_.basis, gradient, [=](Index i, Index j, T x) { rotated[i][j] = x * scale; });
    product(rotated, turned(right_.basis), into(rotated));
  }

  PYHYBRID_SHARED static T mean_diagonal(Side side) {
    T sum = 0;
    for (Index i = 0; i < side.products.rows; ++i) sum += side.products[i][i];
    return sum / side.products.rows + kTiny;
  }

  // Each side sees the gradient whitened by the other, so that a few strong directions there do not
  // decide its basis.
  PYHYBRID_SHARED void add_products(Matrix<T> rotated) const {
    const Matrix<T> weighted = square(3, rotated.rows, rotated.columns);
    const Side left = left_, right = right_;
    T *const of_row = work_row(0), *const of_column = work_row(1);
    const bool first = step_ == 1;
    const auto weigh = [=](Side side, T* weights) {
      const T mean = mean_diagonal(side);
      Team::cells(1, side.products.rows, [=](Index, Index i) {
        weights[i] = first ? 1 : (1 + kDamping) / (side.products[i][i] / mean + kDamping);
      });
    };
    const auto add_to = [=](Matrix<T> sums) {
      return [=](Index i, Index j, T x) { sums[i][j] = kBeta3 * sums[i][j] + x; };
    };
    weigh(left, of_row), weigh(right, of_column);
    Team::cells(rotated.rows, rotated.columns,
                [=](Index i, Index j) { weighted[i][j] = rotated[i][j] * of_column[j]; });
    product(weighted, turned(rotated), add_to(left.products));
    Team::cells(rotated.rows, rotated.columns,
                [=](Index i, Index j) { weighted[i][j] = rotated[i][j] * of_row[i]; });
    product(turned(weighted), rotated, add_to(right.products));
  }

  // Replaces the gradient by Adam's direction.
  PYHYBRID_SHARED void adam(Matrix<T> rotated) const {
    const Matrix<T> mean = mean_, squares = squares_;
    const T mean_scale = 1 / (1 - std::pow(T(kBeta1), T(step_)));
    const T squares_scale = 1 / (1 - std::pow(T(kBeta2), T(step_)));
    Team::cells(rotated.rows, rotated.columns, [=](Index i, Index j) {
      const T g = rotated[i][j];
      const T m = mean[i][j] = kBeta1 * mean[i][j] + (1 - kBeta1) * g;
      const T v = squares[i][j] = kBeta2 * squares[i][j] + (1 - kBeta2) * g * g;
      rotated[i][j] = m * mean_scale / (std::sqrt(v * squares_scale) + kEpsilon);
    });
  }

  PYHYBRID_SHARED void apply(Matrix<T> direction) const {
    const Matrix<T> weights{a_.weights + block_.start, block_.rows, block_.columns, block_.stride};
    const T rate = a_.controls->rate, kept = 1 - rate * a_.weight_decay;
    product(turned(left_.basis), direction, into(direction));
    product(direction, right_.basis,
            [=](Index i, Index j, T x) { weights[i][j] = kept * weights[i][j] - rate * x; });
  }

  // One step of subspace iteration towards the products' eigenvectors. What is kept in the basis
  // turns with it; the squares do so as variances of independent terms.
  PYHYBRID_SHARED void refresh(Side side, bool left) const {
    const Index size = side.basis.rows;
    const Matrix<T> basis = square(2, size, size), turn = square(3, size, size);
    sort_products(side, basis);
    product(basis, side.basis, into(basis));
    orthonormalise(basis);
    product(basis, turned(side.basis), into(turn));
    Team::cells(size, size, [=](Index i, Index j) { side.basis[i][j] = basis[i][j]; });
    product(turn, side.products, into(side.products));
    product(side.products, turned(turn), into(side.products));
    const auto turn_moment = [&](Matrix<T> moment) {
      product(left ? Term(turn) : Term(moment), left ? Term(moment) : turned(turn), into(moment));
    };
    turn_moment(mean_);
    Team::cells(size, size, [=](Index i, Index j) { turn[i][j] *= turn[i][j]; });
    turn_moment(squares_);
  }

  // The rows of the products, by falling diagonal. A ridge keeps them independent.
  PYHYBRID_SHARED void sort_products(Side side, Matrix<T> sorted) const {
    const Matrix<T> products = side.products;
    const T scale = 1 / (mean_diagonal(side) * products.rows);
    T* const places = work_row(0);
    Team::cells(1, products.rows, [=](Index, Index i) {
      int place = 0;  // in bounds even among NaNs
      for (Index j = 0; j < products.rows; ++j) {
        place += products[j][j] > products[i][i] || (products[j][j] == products[i][i] && j < i);
      }
      places[i] = place;
    });
    Team::cells(products.rows, products.rows, [=](Index i, Index j) {
      sorted[static_cast<Index>(places[i])][j] = products[i][j] * scale + (i == j) * kRidge;
    });
  }

  // Gram-Schmidt. The second pass removes what rounding left in the first.
  PYHYBRID_SHARED void orthonormalise(Matrix<T> vectors) const {
    T* const dots = work_row(0);
    const Matrix<T> overlap{work_row(1), 1, vectors.columns, work_.stride};
    for (Index row = 0; row < vectors.rows; ++row) {
      T* const vector = vectors[row];
      for (int pass = 0; pass < 2 && row > 0; ++pass) {
        Team::dot_rows(dots, vectors.row_range(0, row), vector);
        Team::multiply(overlap, Matrix<const T>{dots, 1, row}, false, vectors.row_range(0, row));
        Team::cells(1, vectors.columns, [=](Index, Index j) { vector[j] -= overlap[0][j]; });
      }
      Team::dot_rows(dots, vectors.row_range(row, 1), vector);
      const T scale = 1 / std::sqrt(dots[0] + kTiny);
      Team::cells(1, vectors.columns, [=](Index, Index j) { vector[j] *= scale; });
    }
  }

  const SoapArguments<T>& a_;
  WeightBlock block_;
  Matrix<T> work_, mean_, squares_;
  Side left_, right_;
  int step_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

// The weight for one degree, and the way back from its gradient. All matrices here are
// transposed: a row per input, in blocks of `width` rows.
#pragma once

#include "common/multiply.h"
#include "degree_linear/degree_linear.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
class FoldedWeight {
 public:
  // `weight` is the layer's.
  FoldedWeight(const DegreeLinearArguments<T>& a, Input<T> weight)
      : a_(a),
        weight_(weight),
        width_(a.x.value.columns),
        block_(width_ * weight.stride),
        folded_((1 + kStatistics) * width_ + 1, weight.columns),
        shifted_(width_, weight.columns) {}

  // The statistics that are read, as columns of `messages`.
  Index first_read() const { return first_ * width_; }
  Index read() const { return count_ * width_; }

  // A row for each input: those statistics, x, and a constant one.
  Matrix<T> rows() const { return folded_.row_range(0, read() + width_ + 1); }

  void fold(Index degree) {
    choose_terms(degree);
    clear(rows());
    clear<T>(shifted_);
    for (const Term& term : terms_) {
      add_scaled(folded_.data + term.folded_block * block_, weight_.data + term.block * block_,
                 term.factor);
    }
    for (Index read = 0; read < shifted_count(); ++read)
      add_scaled(shifted_.data, folded_.data + read * block_, 1);
    pad_row(folded_[read() + width_], a_.bias.value.data, a_.bias.value.columns);
    const Matrix<T> own = folded_.row_range(read(), width_ + 1);
    multiply(own, transposed(a_.receiver.value), shifted_, own);
  }

  // Adds what `grad`, the gradient of `rows()`, means for the weight with the bias below it, and
  // for the receiver's weight. It overwrites `grad`.
  void unfold(Matrix<T> grad, Matrix<T> weight_sums, Matrix<T> receiver_sums) const {
    const Input<T> own = grad.row_range(read(), width_ + 1);
    multiply(receiver_sums, as_is(own), transposed_copy<T>(shifted_), receiver_sums);
    multiply(shifted_, as_is(a_.receiver.value), own);
    for (Index read = 0; read < shifted_count(); ++read)
      add_scaled(grad.data + read * block_, shifted_.data, 1);
    for (const Term& term : terms_) {
      add_scaled(weight_sums.data + term.block * block_, grad.data + term.folded_block * block_,
                 term.factor);
    }
    add_column_sums(weight_sums[weight_.rows], own.row_range(width_, 1));
  }

 private:
  struct Term {
    Index folded_block, block;
    double factor;
  };

  void choose_terms(Index degree) {
    first_ = degree == 2 ? kMin : kMean;
    count_ = degree < 2 ? degree : kStatistics - first_;
    terms_ = {{count_, 0, 1}};
    for (Index read = first_; read < first_ + count_; ++read) {
      for (Index block = 0; block < kScalers * kStatistics; ++block) {
        if (const double share = share_in(block % kStatistics, read, degree))
          terms_.push_back(
              {read - first_, 1 + block, share * degree_scaler(a_, block / kStatistics, degree)});
      }
    }
  }

  // Of the statistics read, all are shifted but the deviation.
  Index shifted_count() const { return std::min(count_, kStatistics - 1 - first_); }

  void add_scaled(T* target, const T* source, Real<T> factor) const {
    for (Index i = 0, size = block_; i < size; i += kLanes<T>)
      add_to(target + i, load(source + i) * factor);
  }

  const DegreeLinearArguments<T>& a_;
  Input<T> weight_;
  Index width_, block_;
  Tile<T> folded_, shifted_;  // the latter is what multiplies r
  Index first_ = 0, count_ = 0;
  std::vector<Term> terms_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

#include "bound/bound.h"
#include "bound/formulas.h"
#include "common/dual.h"
#include "common/parallel.h"

namespace pyhybrid {
namespace {

template <bool kBackward, class T>
void bound_rows(const BoundArguments<T>& a) {
  constexpr Index kWorkPerValue = 8;
  const Index width = a.x.value.columns;
  Partition::even(a.x.value.rows, width * kWorkPerValue).run([&](Index, Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const auto sum = [&](Index c, Index n) PYHYBRID_INLINE {
        return load(a.x.value[row] + c, n) + load(a.change.value[row] + c, n);
      };
      Vec<T> squares{}, products{};
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> s = sum(c, n);
        squares += s * s;
        if constexpr (kBackward) products += s * load(a.out.grad[row] + c, n);
      });
      const auto bound =
          RowBound<T, Vec<T>>::of(splat(lane_sum(squares)), splat(lane_sum(products)), width);
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE {
        if constexpr (kBackward) {
          const Vec<T> grad = bound.scale * load(a.out.grad[row] + c, n) - bound.slope * sum(c, n);
          if (a.x.grad) store(a.x.grad[row] + c, grad, n);
          if (a.change.grad) store(a.change.grad[row] + c, grad, n);
        } else {
          store(a.out.value[row] + c, bound.scale * sum(c, n), n);
        }
      });
    }
  });
}

}  // namespace

template <Isa isa, class T>
void Bound<isa, T>::forward(const BoundArguments<T>& a) {
  bound_rows<false>(a);
}

template <Isa isa, class T>
void Bound<isa, T>::backward(const BoundArguments<T>& a) {
  bound_rows<true>(a);
}

PYHYBRID_INSTANTIATE(Bound);

}  // namespace pyhybrid

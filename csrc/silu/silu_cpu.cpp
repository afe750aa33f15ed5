#include "common/activation.h"
#include "common/parallel.h"
#include "silu/silu.h"

namespace pyhybrid {
namespace {

// Calls body(arguments, row, c, n). The arguments are a copy, which stores cannot alias.
template <class T, class Body>
void for_values(const SiluArguments<T>& shared, Body body) {
  const Index width = shared.x.value.columns;
  Partition::even(shared.x.value.rows, 16 * width).run([&](Index, Index begin, Index end) {
    const SiluArguments<T> a = shared;
    for (Index row = begin; row < end; ++row) {
      for_vectors<T>(width, [&](Index c, Index n) PYHYBRID_INLINE { body(a, row, c, n); });
    }
  });
}

}  // namespace

template <Isa isa, class T>
void Silu<isa, T>::forward(const SiluArguments<T>& arguments) {
  for_values(arguments, [](const SiluArguments<T>& a, Index row, Index c, Index n) PYHYBRID_INLINE {
    Vec<T> value = silu<T>(load(a.x.value[row] + c, n)).value;
    if (a.factor.value) value = value * load(a.factor.value[row] + c, n);
    if (a.addend.value) value += load(a.addend.value[row] + c, n);
    store(a.out.value[row] + c, value, n);
  });
}

template <Isa isa, class T>
void Silu<isa, T>::backward(const SiluArguments<T>& arguments) {
  for_values(arguments, [](const SiluArguments<T>& a, Index row, Index c, Index n) PYHYBRID_INLINE {
    const Activated<T> f = silu<T>(load(a.x.value[row] + c, n));
    Vec<T> grad = load(a.out.grad[row] + c, n);
    if (a.addend.grad) store(a.addend.grad[row] + c, grad, n);
    if (a.factor.grad) store(a.factor.grad[row] + c, grad * f.value, n);
    if (a.factor.value) grad = grad * load(a.factor.value[row] + c, n);
    if (a.x.grad) store(a.x.grad[row] + c, grad * f.slope, n);
  });
}

PYHYBRID_INSTANTIATE(Silu);

}  // namespace pyhybrid

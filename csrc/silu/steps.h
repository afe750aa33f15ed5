// The kernel, for both devices.
#pragma once

#include "common/activation.h"
#include "common/channels.h"
#include "silu/silu.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
struct SiluForward {
  PYHYBRID_SHARED static void at(const SiluArguments<T>& a, Channels<T> at) {
    Vec<T> value = silu<T>(at.get(a.x.value)).value;
    if (a.factor.value) value = value * at.get(a.factor.value);
    if (a.addend.value) value += at.get(a.addend.value);
    at.set(a.out.value, 0, value);
  }
};

template <class T>
struct SiluBackward {
  PYHYBRID_SHARED static void at(const SiluArguments<T>& a, Channels<T> at) {
    const Activated<T> f = silu<T>(at.get(a.x.value));
    Vec<T> grad = at.get(a.out.grad);
    at.set(a.addend.grad, 0, grad);
    at.set(a.factor.grad, 0, grad * f.value);
    if (a.factor.value) grad = grad * at.get(a.factor.value);
    at.set(a.x.grad, 0, grad * f.slope);
  }
};

}  // namespace PYHYBRID_ISA

PYHYBRID_CHANNEL_KERNEL(Silu, SiluArguments, SiluForward, SiluBackward);

}  // namespace pyhybrid

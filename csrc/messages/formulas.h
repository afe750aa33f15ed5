// What the rules compute for one edge and channel, on the CPU and on a GPU.
#pragma once

#include "common/activation.h"
#include "messages/messages.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

template <class T>
PYHYBRID_SHARED Vec<T> relu(Vec<T> x) {
  return vmax(Vec<T>{}, x);
}

template <class T>
PYHYBRID_SHARED Vec<T> relu_backward(Vec<T> x, Vec<T> grad) {
  return where(x > Vec<T>{}, grad, Vec<T>{});
}

inline constexpr double kNegativeSlope = 0.2;

template <class T>
PYHYBRID_SHARED Vec<T> leaky_relu(Vec<T> x) {
  return vmax(x, x * Real<T>(kNegativeSlope));
}

// `x` may be the input or the output.
template <class T>
PYHYBRID_SHARED Vec<T> leaky_relu_backward(Vec<T> x, Vec<T> grad) {
  return where(x > Vec<T>{}, grad, grad * Real<T>(kNegativeSlope));
}

template <class T>
PYHYBRID_SHARED Activated<T> shifted_softplus(Vec<T> x) {
  const Activated<T> f = softplus<T>(x);
  return {f.value - Real<T>(M_LN2), f.slope};
}

// CGCNN's sigmoid(f) softplus(g), and its slopes.
template <class T>
struct Gated {
  Vec<T> value, by_f, by_g;
};

template <class T>
PYHYBRID_SHARED Gated<T> gated(Vec<T> f, Vec<T> g) {
  const Vec<T> gate = sigmoid<T>(f);
  const Activated<T> core = softplus<T>(g);
  return {gate * core.value, gate * core.value * (Real<T>(1) - gate), gate * core.slope};
}

// PNA's statistics of the messages of the edges [first, end), of which there is at least one.
template <class T>
struct Statistics {
  // As in torch_geometric, a variance up to this counts as none.
  static constexpr double kLeastVariance = 1e-5;

  Vec<T> mean, low, high, deviation;

  template <class Message>
  PYHYBRID_SHARED static Statistics of(Index first, Index end, Message message) {
    const Vec<T> origin = message(first);  // moments about it do not cancel
    Vec<T> low = origin, high = origin, sum{}, squares{};
    for (Index edge = first + 1; edge < end; ++edge) {
      const Vec<T> value = message(edge), step = value - origin;
      low = vmin(low, value);
      high = vmax(high, value);
      sum += step;
      squares += step * step;
    }
    const Real<T> share = Real<T>(1) / (end - first);
    const Vec<T> shift = sum * share, variance = squares * share - shift * shift;
    return {origin + shift, low, high,
            where(variance > constant<T>(kLeastVariance), vsqrt(variance), Vec<T>{})};
  }

  // Calls put(edge, the gradient of its message). grad(i) is that of the i-th statistic.
  template <class Message, class Grad, class Put>
  PYHYBRID_SHARED void backward(Index first, Index end, Message message, Grad grad, Put put) const {
    // Messages that tie for an extreme share its gradient.
    const Vec<Real<T>> one = constant<Real<T>>(1), zero{};
    Vec<Real<T>> lows{}, highs{};
    for (Index edge = first; edge < end; ++edge) {
      const Vec<T> value = message(edge);
      lows += where(value > low, zero, one);
      highs += where(value < high, zero, one);
    }
    const Real<T> share = Real<T>(1) / (end - first);
    const Vec<T> per_edge = grad(0) * share;
    const Vec<T> per_low = grad(1) * (one / lows), per_high = grad(2) * (one / highs);
    const Vec<T> slope = where(deviation > Vec<T>{}, grad(3) * (share / deviation), Vec<T>{});
    for (Index edge = first; edge < end; ++edge) {
      const Vec<T> value = message(edge);
      put(edge, per_edge + slope * (value - mean) + where(value > low, Vec<T>{}, per_low) +
                    where(value < high, Vec<T>{}, per_high));
    }
  }
};

// One direction of an edge in PaiNN. sent(i), filter(i) and vector(axis) read the three parts of
// the sender's row, of the filter, and of the sender's vectors.
template <class T, class Sent, class Filter, class Vector>
struct PainnWay {
  Sent sent;
  Filter filter;
  Vector vector;
  T axes[3], envelope;

  // Calls add(i, value) for the scalar and the three components of the message.
  template <class Add>
  PYHYBRID_SHARED void forward(Add add) const {
    const Vec<T> kept = sent(1) * filter(1) * envelope, along = sent(2) * filter(2) * envelope;
    add(0, sent(0) * filter(0) * envelope);
    PYHYBRID_UNROLL
    for (int axis = 0; axis < 3; ++axis) add(1 + axis, kept * vector(axis) + along * axes[axis]);
  }

  // From grad(i), calls to_vector(axis, value), to_geometry(column, value) and
  // to_parts(i, gradient of sent(i), gradient of filter(i)).
  template <class Grad, class ToVector, class ToGeometry, class ToParts>
  PYHYBRID_SHARED void backward(Grad grad, ToVector to_vector, ToGeometry to_geometry,
                                ToParts to_parts) const {
    const Vec<T> kept = sent(1) * filter(1) * envelope, along = sent(2) * filter(2) * envelope;
    Vec<T> of_product[3] = {grad(0), {}, {}};
    PYHYBRID_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Vec<T> g = grad(1 + axis);
      of_product[1] += g * vector(axis);
      of_product[2] += g * axes[axis];
      to_geometry(axis, g * along);
      to_vector(axis, g * kept);
    }
    PYHYBRID_UNROLL
    for (int i = 0; i < 3; ++i) {
      to_geometry(kEnvelope, of_product[i] * (sent(i) * filter(i)));
      const Vec<T> damped = of_product[i] * envelope;
      to_parts(i, damped * filter(i), damped * sent(i));
    }
  }
};

// `sign` turns the edge's vector in `geometry` towards the sender.
template <class T, class Sent, class Filter, class Vector>
PYHYBRID_SHARED PainnWay<T, Sent, Filter, Vector> painn_way(const T* geometry, Real<T> sign,
                                                            Sent sent, Filter filter,
                                                            Vector vector) {
  return {sent,
          filter,
          vector,
          {geometry[0] * sign, geometry[1] * sign, geometry[2] * sign},
          geometry[kEnvelope]};
}

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

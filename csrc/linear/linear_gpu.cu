#include "common/activation.h"
#include "gpu/multiply.h"
#include "linear/dense_gpu.h"
#include "linear/linear.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// A weight by output and input, whichever way it is stored.
template <class T>
struct Oriented {
  T* data;
  Index output_step, input_step;

  Oriented(Matrix<T> weight, bool transposed)
      : data(weight.data),
        output_step(transposed ? 1 : weight.stride),
        input_step(transposed ? weight.stride : 1) {}

  PYHYBRID_DEVICE T& operator()(Index output, Index input) const {
    return data[output * output_step + input * input_step];
  }
};

// SiLU of a matrix, by rows.
template <class T>
struct SiluByRows : ByRows<T> {};

template <class T>
PYHYBRID_DEVICE T finish(const SiluByRows<T>&, Index, T value) {
  return silu<T>(value).value;
}

// The layer's inputs by columns, and then a constant one, whose weight is the bias.
template <class T>
struct InputsAndOne {
  Input<T> x;
  Index inputs;
  bool activate;

  PYHYBRID_DEVICE T operator()(Index input, Index row) const {
    return input < inputs ? x[row][input] : T{};
  }
};

template <class T>
PYHYBRID_DEVICE T finish(const InputsAndOne<T>& factor, Index input, T value) {
  if (factor.activate) value = silu<T>(value).value;
  return input < factor.inputs ? value : constant<T>(1);
}

template <class T>
struct AddBias {
  const T* bias;
  PYHYBRID_DEVICE T operator()(Index, Index output, T sum) const {
    return sum + (bias ? bias[output] : T{});
  }
};

template <class T>
void Dense<T>::forward(Queue& queue, Input<T> x, Matrix<T> out) const {
  const Product product{x.rows, out.columns, x.columns, true, !transposed};
  const Oriented right(weight.value, transposed);
  const AddBias<T> add_bias{bias.value.data};
  if (activate)
    return multiply<T>(queue, product, SiluByRows<T>{{x}}, right, Into<T>{out}, add_bias);
  multiply<T>(queue, product, ByRows<T>{x}, right, Into<T>{out}, add_bias);
}

template <class T>
void Dense<T>::backward(Queue& queue, Operand<T> x, Input<T> grad) const {
  const Oriented of_weight(weight.grad, transposed);
  T* const of_bias = bias.grad.data;
  const Index inputs = weight.grad ? x.value.columns : 0;
  multiply<T>(queue, {grad.columns, inputs + bool(of_bias), grad.rows, false, false},
              ByColumns<T>{grad}, InputsAndOne<T>{x.value, inputs, activate},
              [=] PYHYBRID_DEVICE(Index output, Index input, T sum) {
                (input == inputs ? of_bias[output] : of_weight(output, input)) = sum;
              });
  if (!x.grad) return;
  const Product product{grad.rows, x.value.columns, grad.columns, true, transposed};
  const Oriented by_input(weight.value, !transposed);
  if (!activate)
    return multiply<T>(queue, product, ByRows<T>{grad}, by_input, Into<T>{x.grad}, AddBias<T>{});
  multiply<T>(queue, product, ByRows<T>{grad}, by_input, Into<T>{x.grad},
              [=] PYHYBRID_DEVICE(Index row, Index input, T sum) {
                return sum * silu<T>(x.value[row][input]).slope;
              });
}

template struct Dense<float>;
template struct Dense<double>;
template struct Dense<Dual<float>>;
template struct Dense<Dual<double>>;

}  // namespace PYHYBRID_ISA

template <class T>
void Linear<Isa::gpu, T>::forward(Queue& queue, const LinearArguments<T>& a) {
  Dense<T>{a.weight, a.bias, a.activate}.forward(queue, a.x.value, a.out.value);
}

template <class T>
void Linear<Isa::gpu, T>::backward(Queue& queue, const LinearArguments<T>& a) {
  Dense<T>{a.weight, a.bias, a.activate}.backward(queue, a.x, a.out.grad);
}

PYHYBRID_INSTANTIATE(Linear);

}  // namespace pyhybrid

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

template <class T>
void Dense<T>::forward(Queue& queue, Input<T> x, Matrix<T> out) const {
  const Dense layer = *this;
  multiply<T>(
      queue, {x.rows, out.columns, x.columns, true, !transposed},
      [=] PYHYBRID_DEVICE(Index row, Index input) {
        return layer.activate ? silu<T>(x[row][input]).value : x[row][input];
      },
      Oriented(weight.value, transposed),
      [=] PYHYBRID_DEVICE(Index row, Index output, T sum) {
        out[row][output] = layer.bias.value ? sum + layer.bias.value[0][output] : sum;
      });
}

template <class T>
void Dense<T>::backward(Queue& queue, Operand<T> x, Input<T> grad) const {
  const Dense layer = *this;
  const Oriented of_weight(weight.grad, transposed);
  const Oriented by_output(weight.value, transposed);
  // The bias is the weight of one more input, a constant one.
  const Index inputs = weight.grad ? x.value.columns : 0;
  multiply<T>(
      queue, {grad.columns, inputs + bool(bias.grad), grad.rows, false, false}, ByColumns<T>{grad},
      [=] PYHYBRID_DEVICE(Index input, Index row) {
        if (input == inputs) return constant<T>(1);
        return layer.activate ? silu<T>(x.value[row][input]).value : x.value[row][input];
      },
      [=] PYHYBRID_DEVICE(Index output, Index input, T sum) {
        (input == inputs ? layer.bias.grad[0][output] : of_weight(output, input)) = sum;
      });
  if (!x.grad) return;
  multiply<T>(
      queue, {grad.rows, x.value.columns, grad.columns, true, transposed}, ByRows<T>{grad},
      [=] PYHYBRID_DEVICE(Index input, Index output) { return by_output(output, input); },
      [=] PYHYBRID_DEVICE(Index row, Index input, T sum) {
        x.grad[row][input] = layer.activate ? sum * silu<T>(x.value[row][input]).slope : sum;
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

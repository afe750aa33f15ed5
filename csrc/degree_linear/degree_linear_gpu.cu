// Nodes of all degrees share a tile here, so the scalers are applied as the wide input is read.

#include "degree_linear/degree_linear.h"
#include "gpu/multiply.h"
#include "linear/dense_gpu.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// [x, s₁ m, s₂ m, s₃ m, s₄ m, 1]
template <class T>
struct WideInput {
  Matrix<T> values;         // [x, m, 1]
  Matrix<Real<T>> scalers;  // the first is 1
  int width;

  PYHYBRID_DEVICE T operator()(Index node, int column) const {
    const int size = kStatistics * width, rest = column - width;
    const int scaler = (rest >= size) + (rest >= 2 * size) + (rest >= 3 * size);
    return values[node][column - scaler * size] *
           scalers[node][rest == kScalers * size ? 0 : scaler];
  }
};

template <class T>
WideInput<T> wide_input(Queue& queue, const DegreeLinearArguments<T> a) {
  const Index nodes = a.x.value.rows;
  const int width = a.x.value.columns;
  const WideInput<T> wide{queue.scratch<T>(nodes, (1 + kStatistics) * width + 1),
                          queue.scratch<Real<T>>(nodes, kScalers), width};
  Dense<T>{{a.receiver.value, {}}}.forward(queue, a.x.value, wide.values.column_range(0, width));
  for_cells(queue, nodes, width + kScalers, [=] PYHYBRID_DEVICE(Index node, int c) {
    const Index degree = a.offsets[node + 1] - a.offsets[node];
    T* const row = wide.values[node];
    if (c >= width) {
      if (degree < 0 || a.offsets[0] != 0) fail("offsets must rise from 0 without falling");
      if (c == width) row[wide.values.columns - 1] = constant<T>(1);
      wide.scalers[node][c - width] = degree_scaler(a, c - width, degree);
      return;
    }
    const T shift = row[c] + a.receiver.value[c][width], own = a.x.value[node][c];
    T given[kStatistics];
    for (int read = 0; read < kStatistics; ++read)
      given[read] = a.messages.value[node][read * width + c];
    row[c] = own;
    for (int statistic = 0; statistic < kStatistics; ++statistic) {
      T sum = degree > 0 && statistic != kDeviation ? shift : T{};
      for (int read = 0; read < kStatistics; ++read) {
        if (const Real<T> share = share_in(statistic, read, degree); share != 0)
          sum += given[read] * share;
      }
      row[(1 + statistic) * width + c] = sum;
    }
  });
  return wide;
}

}  // namespace PYHYBRID_ISA

template <class T>
void DegreeLinear<Isa::gpu, T>::forward(Queue& queue, const DegreeLinearArguments<T>& a) {
  const Input<T> weight = a.weight.value;
  multiply<T>(queue, {a.x.value.rows, weight.rows, weight.columns, true, true},
              wide_input(queue, a), ByRows<T>{weight}, Into<T>{a.out.value},
              [=] PYHYBRID_DEVICE(Index, Index c, T sum) { return sum + a.bias.value[0][c]; });
}

template <class T>
void DegreeLinear<Isa::gpu, T>::backward(Queue& queue, const DegreeLinearArguments<T>& a) {
  const Input<T> weight = a.weight.value, grad = a.out.grad;
  const Index nodes = a.x.value.rows, width = a.x.value.columns, outputs = weight.rows;
  const WideInput<T> wide = wide_input(queue, a);
  multiply<T>(
      queue, {outputs, a.weight.grad || a.bias.grad ? weight.columns + 1 : 0, nodes, false, false},
      ByColumns<T>{grad}, [=] PYHYBRID_DEVICE(Index c, Index node) { return wide(node, c); },
      [=] PYHYBRID_DEVICE(Index output, Index c, T sum) {
        if (c < weight.columns && a.weight.grad) a.weight.grad[output][c] = sum;
        if (c == weight.columns && a.bias.grad) a.bias.grad[0][output] = sum;
      });

  // The terms of this sum are the outputs, once for each scaler. It replaces the statistics.
  const Matrix<T> of_statistics = wide.values.column_range(width, kStatistics * width),
                  of_shift = queue.scratch<T>(nodes, width);
  multiply<T>(
      queue, {nodes, kStatistics * width, kScalers * outputs, true, false},
      [=] PYHYBRID_DEVICE(Index node, Index k) {
        return grad[node][int(k) / int(kScalers)] * wide.scalers[node][int(k) % int(kScalers)];
      },
      [=] PYHYBRID_DEVICE(Index c, Index k) {
        return weight[int(k) / int(kScalers)]
                     [width + int(k) % int(kScalers) * of_statistics.columns + c];
      },
      Into<T>{of_statistics});
  for_cells(queue, nodes, width, [=] PYHYBRID_DEVICE(Index node, int c) {
    const Index degree = a.offsets[node + 1] - a.offsets[node];
    T shift{};
    for (int read = 0; read < kStatistics; ++read) {
      T sum{};
      for (int statistic = 0; statistic < kStatistics; ++statistic)
        sum +=
            of_statistics[node][statistic * width + c] * Real<T>(share_in(statistic, read, degree));
      if (a.messages.grad) a.messages.grad[node][read * width + c] = sum;
      if (read != kDeviation) shift += sum;
    }
    of_shift[node][c] = shift;
  });

  multiply<T>(
      queue, {width, a.receiver.grad ? width + 1 : 0, nodes, false, false}, ByColumns<T>{of_shift},
      [=] PYHYBRID_DEVICE(Index c, Index node) {
        return c < width ? a.x.value[node][c] : constant<T>(1);
      },
      Into<T>{a.receiver.grad});
  multiply<T>(
      queue, {nodes, a.x.grad ? width : 0, outputs + width, true, false},
      [=] PYHYBRID_DEVICE(Index node, Index k) {
        return *(k < outputs ? grad[node] + k : of_shift[node] + (k - outputs));
      },
      [=] PYHYBRID_DEVICE(Index c, Index k) {
        return (k < outputs ? weight[k] : a.receiver.value[k - outputs])[c];
      },
      Into<T>{a.x.grad});
}

PYHYBRID_INSTANTIATE(DegreeLinear);

}  // namespace pyhybrid

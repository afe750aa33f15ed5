// A thread holds one or two queries, or keys, of one head in its registers, and walks over the
// others of its graph. A head that is too wide for that is shared by a group of lanes.

#include <bit>

#include "attention/seat_gpu.h"
#include "graph/edge_lists.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr int kWidestHead = 256;

// What the backward pass keeps of a query's softmax.
template <class T>
struct alignas(16) Normaliser {
  Real<T> top;
  T inverse_sum, mean_grad;  // the latter of the weights' gradients, under the weights
};

template <class T, class Values>
struct Query {
  Values values, sum;  // the latter of the keys' values, under the unnormalised weights
  Normaliser<T> softmax;
};

// Reads the thread's queries, and completes them in one pass over the keys.
template <class T, class Seat, class Values, int kOwned>
PYHYBRID_DEVICE void attend(const AttentionArguments<T>& a, const Seat& seat,
                            Query<T, Values> (&queries)[kOwned]) {
  constexpr int kTogether = 4;  // keys whose loads are in flight at once
  T totals[kOwned] = {};
  seat.for_owned([&](int q, Index node) {
    queries[q].values = seat.read(a.q.value, node);
    queries[q].softmax.top = -INFINITY;
  });
  for (Index first = seat.first; first < seat.end; first += kTogether) {
    T scores[kOwned][kTogether];
    Real<T> old_tops[kOwned];
    PYHYBRID_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      const Values key = seat.read(a.k.value, vmin(first + i, seat.end - 1));
      seat.for_owned([&](int q, Index) {
        Real<T>& top = queries[q].softmax.top;
        if (i == 0) old_tops[q] = top;
        top = vmax(top, value_of(scores[q][i] = seat.dot(queries[q].values, key)));
      });
    }
    PYHYBRID_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      const Values value = seat.read(a.v.value, vmin(first + i, seat.end - 1));
      seat.for_owned([&](int q, Index) {
        const Real<T> top = queries[q].softmax.top;
        const Real<T> kept = i == 0 ? seat.power(old_tops[q], top) : 1;
        const T power = first + i < seat.end ? seat.power(scores[q][i], top) : T{};
        queries[q].sum.mix(kept, value, power);
        totals[q] = totals[q] * kept + power;
      });
    }
  }
  seat.for_owned([&](int q, Index) { queries[q].softmax.inverse_sum = Real<T>(1) / totals[q]; });
}

template <class T, int kSize, int kPiece, int kOwned = 1>
void run_attention(Queue& queue, const AttentionArguments<T> a) {
  using Place = Seat<T, kSize, kPiece, kOwned>;
  using Values = Slice<T, kSize, kPiece>;
  const int group = std::bit_ceil<unsigned>(blocks_for(a.width, kSize));
  const Index rows = Place::first_row(a.q.value.rows, a.graphs);
  const Index places = a.width ? a.heads * group : 0;
  if (!a.out.grad) {
    return for_cells(queue, rows, places, [=] PYHYBRID_DEVICE(Index row, int place) {
      const Place seat(a, group, row, place);
      if (seat.own >= seat.end) return;
      Query<T, Values> queries[kOwned];
      attend(a, seat, queries);
      seat.for_owned([&](int q, Index node) {
        seat.write(a.out.value, node, queries[q].sum, queries[q].softmax.inverse_sum);
      });
    });
  }

  const Matrix<Normaliser<T>> normalisers = queue.scratch<Normaliser<T>>(a.q.value.rows, a.heads);
  for_cells(queue, rows, places, [=] PYHYBRID_DEVICE(Index row, int place) {
    const Place seat(a, group, row, place);
    if (seat.own >= seat.end) return;
    Query<T, Values> queries[kOwned];
    Values grads[kOwned], of_queries[kOwned];
    attend(a, seat, queries);
    seat.for_owned([&](int q, Index node) {
      Normaliser<T>& n = queries[q].softmax;
      grads[q] = seat.read(a.out.grad, node);
      n.mean_grad = seat.dot(grads[q], queries[q].sum) * n.inverse_sum;
      if (place % group == 0) normalisers[node][seat.head] = n;
    });
    for (Index other = seat.first; a.q.grad && other < seat.end; ++other) {
      const Values key = seat.read(a.k.value, other), value = seat.read(a.v.value, other);
      seat.for_owned([&](int q, Index) {
        const Normaliser<T>& n = queries[q].softmax;
        const T power = seat.power(seat.dot(queries[q].values, key), n.top);
        of_queries[q].mix(1, key, power * (seat.dot(grads[q], value) - n.mean_grad));
      });
    }
    seat.for_owned([&](int q, Index node) {
      seat.write(a.q.grad, node, of_queries[q], queries[q].softmax.inverse_sum * seat.scale);
    });
  });
  for_cells(queue, rows, places, [=] PYHYBRID_DEVICE(Index row, int place) {
    const Place seat(a, group, row, place);
    if (seat.own >= seat.end) return;
    Values keys[kOwned], values[kOwned], of_keys[kOwned], of_values[kOwned];
    seat.for_owned([&](int k, Index node) {
      keys[k] = seat.read(a.k.value, node), values[k] = seat.read(a.v.value, node);
    });
    for (Index other = seat.first; other < seat.end; ++other) {
      const Values query = seat.read(a.q.value, other), grad = seat.read(a.out.grad, other);
      const Normaliser<T> n = normalisers[other][seat.head];
      seat.for_owned([&](int k, Index) {
        const T weight = seat.power(seat.dot(query, keys[k]), n.top) * n.inverse_sum;
        of_values[k].mix(1, grad, weight);
        of_keys[k].mix(1, query, weight * (seat.dot(grad, values[k]) - n.mean_grad));
      });
    }
    seat.for_owned([&](int k, Index node) {
      seat.write(a.k.grad, node, of_keys[k], constant<T>(seat.scale));
      seat.write(a.v.grad, node, of_values[k], constant<T>(1));
    });
  });
}

template <int kSize, int kOwned>
void with_widest_reads(Queue& queue, const AttentionArguments<float>& a) {
  std::uintptr_t bytes = a.width * sizeof(float);  // its low bits: those of any head's address
  for (const Input<float>& matrix : {a.q.value, a.k.value, a.v.value, a.out.grad})
    bytes |= reinterpret_cast<std::uintptr_t>(matrix.data) | matrix.stride * sizeof(float);
  if (bytes % 16 == 0) return run_attention<float, kSize, 4, kOwned>(queue, a);
  if (bytes % 8 == 0) return run_attention<float, kSize, 2, kOwned>(queue, a);
  run_attention<float, kSize, 1, kOwned>(queue, a);
}

template <class T>
void either_pass(Queue& queue, const AttentionArguments<T>& a) {
  if (a.width > kWidestHead)
    throw std::invalid_argument("on a GPU, an attention head may have 256 channels");
  if constexpr (std::is_same_v<T, float>) {
    const int variant = getenv("V") ? atoi(getenv("V")) : 0;
    if (variant == 0)
      a.width <= 8 ? with_widest_reads<8, 1>(queue, a) : with_widest_reads<16, 1>(queue, a);
    if (variant == 1)
      a.width <= 8 ? with_widest_reads<8, 2>(queue, a) : with_widest_reads<16, 2>(queue, a);
    if (variant == 2) with_widest_reads<8, 2>(queue, a);
    if (variant == 3) with_widest_reads<8, 4>(queue, a);
    if (variant == 4) with_widest_reads<8, 1>(queue, a);
  } else {
    run_attention<T, kWidestHead / kFewestLanes, 1>(queue, a);
  }
}

}  // namespace PYHYBRID_ISA

template <class T>
void Attention<Isa::gpu, T>::forward(Queue& queue, const AttentionArguments<T>& a) {
  check_ptr(queue, a.ptr, a.graphs, a.q.value.rows);
  either_pass(queue, a);
}

template <class T>
void Attention<Isa::gpu, T>::backward(Queue& queue, const AttentionArguments<T>& a) {
  either_pass(queue, a);
}

PYHYBRID_INSTANTIATE(Attention);

}  // namespace pyhybrid

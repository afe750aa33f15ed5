// A thread holds one query, or one key, of one head in its registers, and walks over the others of
// its graph. A head that is too wide for that is shared by a group of lanes.

#include <bit>

#include "attention/attention.h"
#include "graph/edge_lists.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

inline constexpr int kWidestHead = 256;

// Up to kSize channels of a head, which are read and written kPiece at a time.
template <class T, int kSize, int kPiece>
struct Slice {
  struct alignas(sizeof(Real<T>) * kPiece) Piece {
    T values[kPiece];
  };
  Piece pieces[kSize / kPiece] = {};

  PYHYBRID_DEVICE T& operator[](int i) { return pieces[i / kPiece].values[i % kPiece]; }
  PYHYBRID_DEVICE T operator[](int i) const { return pieces[i / kPiece].values[i % kPiece]; }

  // this = this * kept + other * share
  PYHYBRID_DEVICE void mix(Real<T> kept, const Slice& other, T share) {
    PYHYBRID_UNROLL
    for (int i = 0; i < kSize; ++i) (*this)[i] = multiply_add((*this)[i] * kept, share, other[i]);
  }
};

// The place of one thread: its graph's nodes, and its channels.
template <class T, int kSize, int kPiece>
struct Seat {
  using Values = Slice<T, kSize, kPiece>;
  using Piece = typename Values::Piece;

  Index first, end;
  int group, head, column, count;
  Real<T> scale;

  PYHYBRID_DEVICE Seat(const AttentionArguments<T>& a, int lanes, Index node, int place)
      : group(lanes), head(place / group), scale(1 / vsqrt(Real<T>(a.width))) {
    column = head * a.width + place % group * kSize;
    count = a.width - place % group * kSize;
    Index low = 0, high = a.graphs;
    while (high - low > 1) {
      const Index middle = (low + high) / 2;
      (a.ptr[middle] <= node ? low : high) = middle;
    }
    first = a.ptr[low], end = a.ptr[low + 1];
  }

  PYHYBRID_DEVICE Values read(Input<T> matrix, Index node) const {
    Values slice;
    PYHYBRID_UNROLL
    for (int i = 0; i < kSize; i += kPiece) {
      if (i < count)
        slice.pieces[i / kPiece] = *reinterpret_cast<const Piece*>(matrix[node] + column + i);
    }
    return slice;
  }

  PYHYBRID_DEVICE void write(Matrix<T> matrix, Index node, const Values& slice, T factor) const {
    PYHYBRID_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (matrix && i < count) matrix[node][column + i] = slice[i] * factor;
    }
  }

  PYHYBRID_DEVICE T dot(const Values& a, const Values& b) const {
    T sum{};
    PYHYBRID_UNROLL
    for (int i = 0; i < kSize; ++i) sum = multiply_add(sum, a[i], b[i]);
    return group_sum(sum, group);
  }

  // The unnormalised weight of a product q·k, where `top` is the largest of its query's.
  template <class Score>
  PYHYBRID_DEVICE Score power(Score score, Real<T> top) const {
    return vexp2((score - top) * (scale * Real<T>(M_LOG2E)));
  }
};

// What the backward pass keeps of a query's softmax.
template <class T>
struct alignas(16) Normaliser {
  Real<T> top;
  T inverse_sum, mean_grad;  // the latter of the weights' gradients, under the weights
};

// Sets `sum` to that of the values under the unnormalised weights, in one pass over the keys.
template <class T, class Seat, class Values>
PYHYBRID_DEVICE Normaliser<T> attend(const AttentionArguments<T>& a, const Seat& seat,
                                     const Values& query, Values& sum) {
  constexpr int kTogether = 4;  // keys whose loads are in flight at once
  Real<T> top = -INFINITY;
  T total{};
  for (Index key = seat.first; key < seat.end; key += kTogether) {
    T scores[kTogether];
    const Real<T> old_top = top;
    PYHYBRID_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      scores[i] = seat.dot(query, seat.read(a.k.value, vmin(key + i, seat.end - 1)));
      top = vmax(top, value_of(scores[i]));
    }
    PYHYBRID_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      const Real<T> kept = i == 0 ? seat.power(old_top, top) : 1;
      const T power = key + i < seat.end ? seat.power(scores[i], top) : T{};
      sum.mix(kept, seat.read(a.v.value, vmin(key + i, seat.end - 1)), power);
      total = total * kept + power;
    }
  }
  return {top, Real<T>(1) / total, {}};
}

template <class T, int kSize, int kPiece>
void run_attention(Queue& queue, const AttentionArguments<T> a) {
  using Place = Seat<T, kSize, kPiece>;
  using Values = Slice<T, kSize, kPiece>;
  const int group = std::bit_ceil<unsigned>(blocks_for(a.width, kSize));
  const Index nodes = a.q.value.rows, places = a.width ? a.heads * group : 0;
  if (!a.out.grad) {
    return for_cells(queue, nodes, places, [=] PYHYBRID_DEVICE(Index node, int place) {
      const Place seat(a, group, node, place);
      Values sum;
      const T inverse_sum = attend(a, seat, seat.read(a.q.value, node), sum).inverse_sum;
      seat.write(a.out.value, node, sum, inverse_sum);
    });
  }

  const Matrix<Normaliser<T>> normalisers = queue.scratch<Normaliser<T>>(nodes, a.heads);
  for_cells(queue, nodes, places, [=] PYHYBRID_DEVICE(Index node, int place) {
    const Place seat(a, group, node, place);
    const Values query = seat.read(a.q.value, node), grad = seat.read(a.out.grad, node);
    Values out, of_query;
    Normaliser<T> n = attend(a, seat, query, out);
    n.mean_grad = seat.dot(grad, out) * n.inverse_sum;
    if (place % group == 0) normalisers[node][seat.head] = n;
    for (Index other = seat.first; a.q.grad && other < seat.end; ++other) {
      const Values key = seat.read(a.k.value, other);
      const T of_weight = seat.dot(grad, seat.read(a.v.value, other));
      of_query.mix(1, key, seat.power(seat.dot(query, key), n.top) * (of_weight - n.mean_grad));
    }
    seat.write(a.q.grad, node, of_query, n.inverse_sum * seat.scale);
  });
  for_cells(queue, nodes, places, [=] PYHYBRID_DEVICE(Index node, int place) {
    const Place seat(a, group, node, place);
    const Values key = seat.read(a.k.value, node), value = seat.read(a.v.value, node);
    Values of_key, of_value;
    for (Index other = seat.first; other < seat.end; ++other) {
      const Values query = seat.read(a.q.value, other), grad = seat.read(a.out.grad, other);
      const Normaliser<T> n = normalisers[other][seat.head];
      const T weight = seat.power(seat.dot(query, key), n.top) * n.inverse_sum;
      of_value.mix(1, grad, weight);
      of_key.mix(1, query, weight * (seat.dot(grad, value) - n.mean_grad));
    }
    seat.write(a.k.grad, node, of_key, constant<T>(seat.scale));
    seat.write(a.v.grad, node, of_value, constant<T>(1));
  });
}

template <int kSize>
void with_widest_reads(Queue& queue, const AttentionArguments<float>& a) {
  std::uintptr_t bytes = a.width * sizeof(float);  // its low bits: those of any head's address
  for (const Input<float>& matrix : {a.q.value, a.k.value, a.v.value, a.out.grad})
    bytes |= reinterpret_cast<std::uintptr_t>(matrix.data) | matrix.stride * sizeof(float);
  if (bytes % 16 == 0) return run_attention<float, kSize, 4>(queue, a);
  if (bytes % 8 == 0) return run_attention<float, kSize, 2>(queue, a);
  run_attention<float, kSize, 1>(queue, a);
}

template <class T>
void either_pass(Queue& queue, const AttentionArguments<T>& a) {
  if (a.width > kWidestHead)
    throw std::invalid_argument("on a GPU, an attention head may have 256 channels");
  if constexpr (std::is_same_v<T, float>) {
    a.width <= 8 ? with_widest_reads<8>(queue, a) : with_widest_reads<16>(queue, a);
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

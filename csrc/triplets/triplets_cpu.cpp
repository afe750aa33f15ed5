// All triplets through one node j are one matrix product: the polynomials, with a row per order
// and incoming edge and a column per outgoing edge, times the incoming edges' filtered values.

#include <span>

#include "common/multiply.h"
#include "common/parallel.h"
#include "triplets/angles.h"

namespace pyhybrid {
namespace {

// An edge, and its receiver.
struct Outgoing {
  Index edge, receiver;
};

template <class T>
std::vector<std::vector<Outgoing>> edges_by_sender(const TripletArguments<T>& a) {
  std::vector<std::vector<Outgoing>> lists(a.nodes);
  for (Index node = 0; node < a.nodes; ++node)
    lists[node].reserve(a.offsets[node + 1] - a.offsets[node]);
  for (Index node = 0; node < a.nodes; ++node) {
    for (Index edge = a.offsets[node]; edge < a.offsets[node + 1]; ++edge)
      lists[a.senders[edge]].push_back({edge, node});
  }
  return lists;
}

// One thread's work space. A node's outgoing edges are taken `kTileRows` at a time.
template <class T>
class Centre {
 public:
  Tile<T> weight_sums;

  Centre(const TripletArguments<T>& a, Index most_incoming)
      : weight_sums(a.weight.value.rows, a.x.value.columns),
        a_(a),
        width_(a.x.value.columns),
        functions_(a.weight.value.rows / std::max<Index>(a.orders, 1)),
        weight_(a.weight.value.rows, width_),
        filters_(most_incoming * a.orders, width_),
        filtered_(filters_.rows, width_),
        filtered_grad_(filters_.rows, width_),
        polynomials_(filters_.rows, kTileRows),
        slopes_(filters_.rows, kTileRows),
        polynomial_grad_(filters_.rows, kTileRows),
        directions_(3, kTileRows),
        rows_(kTileRows, width_),
        columns_(width_, kTileRows) {
    copy_in(weight_, a.weight.value);
    for (Index l = 0; l < a.orders; ++l)
      upright_.push_back(transposed_copy<T>(of_order(a.weight.value, l, functions_)));
  }

  void forward(Index node, std::span<const Outgoing> outgoing) {
    filter(node);
    for_tiles(outgoing, [&](std::span<const Outgoing> tile) {
      multiply(rows_, transposed(evaluate(tile, false)), filtered_);
      for (size_t row = 0; row < tile.size(); ++row)
        copy_row(a_.out.value[tile[row].edge], rows_[row], width_);
    });
  }

  void backward(Index node, std::span<const Outgoing> outgoing) {
    const bool for_directions = a_.incoming.grad || a_.outgoing.grad;
    filter(node);
    clear(filtered_grad_.row_range(0, count_ * a_.orders));
    clear(a_.incoming.row_range(first_, count_).grad);
    for_tiles(outgoing, [&](std::span<const Outgoing> tile) {
      for (size_t row = 0; row < tile.size(); ++row)
        pad_row(rows_[row], a_.out.grad[tile[row].edge], width_);
      multiply(filtered_grad_, as_is(evaluate(tile, for_directions)), rows_, filtered_grad_);
      if (for_directions) add_direction_grads(tile);
    });

    for (Index k = 0; k < count_; ++k) {
      for_vectors<T>(width_, [&](Index c, Index n) PYHYBRID_INLINE {
        const Vec<T> x = load(a_.x.value[first_ + k] + c, n);
        Vec<T> of_x{};
        for (Index row = k; row < count_ * a_.orders; row += count_) {
          const Vec<T> grad = load(filtered_grad_[row] + c);
          of_x += grad * load(filters_[row] + c);
          store(filtered_grad_[row] + c, grad * x);
        }
        if (a_.x.grad) store(a_.x.grad[first_ + k] + c, of_x, n);
      });
    }
    const Operand<T> radial = a_.radial.row_range(first_, count_);
    for (Index l = 0; l < a_.orders; ++l) {
      const Matrix<T> grad = of_order<T>(filtered_grad_, l, count_).column_range(0, width_),
                      sums = of_order<T>(weight_sums, l, functions_);
      if (a_.weight.grad)
        multiply(sums, transposed(radial.value.column_range(l * functions_, functions_)), grad,
                 sums);
      if (radial.grad)
        multiply(radial.grad.column_range(l * functions_, functions_), as_is(grad), upright_[l]);
    }
  }

 private:
  template <class U>
  static Matrix<U> of_order(Matrix<U> matrix, Index l, Index rows) {
    return matrix.row_range(l * rows, rows);
  }

  template <class Body>
  static void for_tiles(std::span<const Outgoing> all, Body body) {
    for (size_t first = 0; first < all.size(); first += kTileRows) {
      body(all.subspan(first, std::min<size_t>(kTileRows, all.size() - first)));
    }
  }

  // Sets `filters_` and `filtered_` for the edges into a node.
  void filter(Index node) {
    first_ = a_.offsets[node], count_ = a_.offsets[node + 1] - first_;
    for (Index l = 0; l < a_.orders; ++l) {
      const Input<T> radial =
          a_.radial.value.row_range(first_, count_).column_range(l * functions_, functions_);
      multiply(of_order<T>(filters_, l, count_), as_is(radial),
               of_order<T>(weight_, l, functions_));
      for (Index k = 0; k < count_; ++k) {
        const T *x = a_.x.value[first_ + k], *filter = filters_[l * count_ + k];
        T* const out = filtered_[l * count_ + k];
        for_vectors<T>(width_, [&](Index c, Index n) PYHYBRID_INLINE {
          store(out + c, load(x + c, n) * load(filter + c));
        });
      }
    }
  }

  // Returns the polynomials for some outgoing edges, and sets `slopes_` if asked to.
  Input<T> evaluate(std::span<const Outgoing> tile, bool with_slopes) const {
    const Index columns = std::ssize(tile), orders = a_.orders, order_step = count_ * kTileRows;
    for (Index i = 0; i < columns; ++i) {
      for (int axis = 0; axis < 3; ++axis)
        directions_[axis][i] = a_.outgoing.value[tile[i].edge][axis];
    }
    for (Index k = 0; k < count_; ++k) {
      const T* u = a_.incoming.value[first_ + k];
      T *const values = polynomials_[k], *const slopes = slopes_[k];
      for (Index c = 0; c < columns; c += kLanes<T>) {
        const Vec<T> cosine = load(directions_[0] + c) * u[0] + load(directions_[1] + c) * u[1] +
                              load(directions_[2] + c) * u[2];
        Legendre<T> p{cosine};
        for (Index l = 0; l < orders; p.advance(l++)) {
          store(values + l * order_step + c, p.value);
          if (with_slopes) store(slopes + l * order_step + c, p.slope);
        }
      }
      for (Index i = 0; i < columns; ++i) {
        if (!is_reverse(a_, first_ + k, tile[i].edge, tile[i].receiver)) continue;
        for (Index l = 0; l < orders; ++l)
          values[l * order_step + i] = slopes[l * order_step + i] = T{};
      }
    }
    return polynomials_.row_range(0, count_ * orders).column_range(0, columns);
  }

  void add_direction_grads(std::span<const Outgoing> tile) const {
    const Index columns = std::ssize(tile), rows = count_ * a_.orders;
    transpose(columns_, rows_.row_range(0, columns).column_range(0, width_));
    multiply(polynomial_grad_.column_range(0, padded<T>(columns)),
             as_is(filtered_.row_range(0, rows).column_range(0, width_)), columns_);
    for_vectors<T>(columns, [&](Index c, Index n) PYHYBRID_INLINE {
      Vec<T> of_outgoing[3] = {};
      for (Index k = 0; k < count_; ++k) {
        Vec<T> of_cosine{};
        for (Index row = k; row < rows; row += count_)
          of_cosine += load(polynomial_grad_[row] + c, n) * load(slopes_[row] + c, n);
        for (int axis = 0; axis < 3; ++axis) {
          of_outgoing[axis] += of_cosine * a_.incoming.value[first_ + k][axis];
          if (a_.incoming.grad)
            a_.incoming.grad[first_ + k][axis] +=
                lane_sum(of_cosine * load(directions_[axis] + c, n));
        }
      }
      for (int axis = 0; axis < 3; ++axis) store(directions_[axis] + c, of_outgoing[axis]);
    });
    for (Index i = 0; a_.outgoing.grad && i < columns; ++i) {
      for (int axis = 0; axis < 3; ++axis)
        a_.outgoing.grad[tile[i].edge][axis] = directions_[axis][i];
    }
  }

  const TripletArguments<T>& a_;
  Index width_, functions_, first_ = 0, count_ = 0;  // the last two: of the incoming edges
  Tile<T> weight_;
  std::vector<Tile<T>> upright_;                    // each order's weight, transposed
  Tile<T> filters_, filtered_, filtered_grad_;      // a row per order and incoming edge
  Tile<T> polynomials_, slopes_, polynomial_grad_;  // the same, and a column per outgoing edge
  Tile<T> directions_, rows_, columns_;             // of the outgoing edges
};

// Runs a pass over all nodes, and returns each thread's sums for the weight.
template <class T>
std::vector<Tile<T>> for_centres(const TripletArguments<T>& a,
                                 void (Centre<T>::*pass)(Index, std::span<const Outgoing>)) {
  const auto outgoing = edges_by_sender(a);
  std::vector<Index> work_before(a.nodes + 1);
  Index most_incoming = 0;
  for (Index node = 0; node < a.nodes; ++node) {
    const Index incoming = a.offsets[node + 1] - a.offsets[node];
    work_before[node + 1] = work_before[node] + incoming * (std::ssize(outgoing[node]) + 8) *
                                                    a.orders * a.x.value.columns;
    most_incoming = std::max(most_incoming, incoming);
  }
  const Partition parts(a.nodes, [&](Index node) { return work_before[node]; });
  std::vector<Tile<T>> sums(parts.size());
  parts.run([&](Index part, Index begin, Index end) {
    Centre<T> centre(a, most_incoming);
    for (Index node = begin; node < end; ++node) (centre.*pass)(node, outgoing[node]);
    sums[part] = std::move(centre.weight_sums);
  });
  return sums;
}

}  // namespace

template <Isa isa, class T>
void Triplets<isa, T>::forward(const TripletArguments<T>& a) {
  for_centres(a, &Centre<T>::forward);
}

template <Isa isa, class T>
void Triplets<isa, T>::backward(const TripletArguments<T>& a) {
  copy_out(a.weight.grad, sum_of(for_centres(a, &Centre<T>::backward)));
}

PYHYBRID_INSTANTIATE(Triplets);

}  // namespace pyhybrid

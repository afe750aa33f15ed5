#include <array>
#include <map>
#include <span>

#include "common/multiply.h"
#include "common/parallel.h"
#include "degree_linear/degree_linear.h"

namespace pyhybrid {
namespace {

using Nodes = std::span<const Index>;

// The sizes of one call, and its nodes in groups of one degree. A group's input is [x, m].
template <class T>
struct Groups {
  using Scalers = std::array<Real<T>, kScalers>;

  const DegreeLinearArguments<T>& a;
  Index own = a.x.value.columns, aggregated = a.messages.value.columns;
  Index inputs = own + aggregated, outputs = a.weight.value.rows;
  Partition parts = Partition::even(a.x.value.rows, inputs* outputs);

  // Calls body(scalers, nodes) for each degree among the nodes [begin, end).
  template <class Body>
  void for_each(Index begin, Index end, Body body) const {
    std::map<Index, std::vector<Index>> by_degree;
    for (Index node = begin; node < end; ++node) {
      by_degree[a.offsets[node + 1] - a.offsets[node]].push_back(node);
    }
    for (const auto& [degree, nodes] : by_degree) {
      const Real<T> amplification = std::log1p(degree) / a.mean_log_degree;
      const Real<T> attenuation = a.mean_log_degree / std::log1p(std::max<Index>(degree, 1));
      body(Scalers{1, amplification, attenuation, Real<T>(degree / a.mean_degree)}, Nodes(nodes));
    }
  }

  // Copies [x, m] of some nodes into a tile.
  Input<T> gather(Matrix<T> tile, Nodes nodes) const {
    for (size_t row = 0; row < nodes.size(); ++row) {
      pad_row(tile[row], a.x.value[nodes[row]], own);
      pad_row(tile[row] + own, a.messages.value[nodes[row]], aggregated);
    }
    return {tile.data, std::ssize(nodes), inputs, tile.stride};
  }
  Tile<T> input_tile() const { return Tile<T>(kTileRows, own + padded<T>(aggregated)); }
};

template <class Body>
void for_tiles(Nodes nodes, Body body) {
  for (size_t first = 0; first < nodes.size(); first += kTileRows) {
    body(nodes.subspan(first, std::min<size_t>(kTileRows, nodes.size() - first)));
  }
}

// folded = the scaled sum of the four consecutive blocks of `size` values in `blocks`.
template <class T>
void fold(T* folded, const T* blocks, Index size, const std::array<Real<T>, kScalers>& scalers) {
  for_vectors<T>(size, [&](Index c, Index n) PYHYBRID_INLINE {
    Vec<T> sum{};
    for (Index s = 0; s < kScalers; ++s) sum += load(blocks + s * size + c, n) * scalers[s];
    store(folded + c, sum, n);
  });
}

}  // namespace

template <Isa isa, class T>
void DegreeLinear<isa, T>::forward(const DegreeLinearArguments<T>& a) {
  const Groups<T> groups{a};
  const Tile<T> weight(a.weight.value.columns, groups.outputs);
  transpose(weight, a.weight.value);

  groups.parts.run([&](Index, Index begin, Index end) {
    const Tile<T> folded(groups.inputs, groups.outputs), product(kTileRows, groups.outputs);
    const Tile<T> input = groups.input_tile();
    copy_in(folded, weight.row_range(0, groups.own));
    groups.for_each(begin, end, [&](const auto& scalers, Nodes group) {
      fold(folded[groups.own], weight[groups.own], groups.aggregated * weight.stride, scalers);
      for_tiles(group, [&](Nodes nodes) {
        multiply(product, as_is(groups.gather(input, nodes)), folded);
        for (size_t row = 0; row < nodes.size(); ++row) {
          add_rows(a.out.value[nodes[row]], product[row], a.bias.value.data, groups.outputs);
        }
      });
    });
  });
}

template <Isa isa, class T>
void DegreeLinear<isa, T>::backward(const DegreeLinearArguments<T>& a) {
  const Groups<T> groups{a};
  const Index own = groups.own, outputs = groups.outputs, weight_columns = a.weight.value.columns;
  std::vector<Tile<T>> partial_sums(groups.parts.size());  // the weight's, transposed; the bias's

  groups.parts.run([&](Index part, Index begin, Index end) {
    const Tile<T>& sums = partial_sums[part] = Tile<T>(weight_columns + 1, outputs);
    const Tile<T> folded(outputs, groups.inputs), group_sums(groups.inputs, outputs);
    const Tile<T> input = groups.input_tile(), product(kTileRows, groups.inputs);
    const Tile<T> grad_tile(kTileRows, outputs);
    copy_in(folded, a.weight.value.column_range(0, own));

    groups.for_each(begin, end, [&](const auto& scalers, Nodes group) {
      for (Index row = 0; row < outputs; ++row) {
        fold(folded[row] + own, a.weight.value[row] + own, groups.aggregated, scalers);
      }
      Into into = Into::overwrite;
      for_tiles(group, [&](Nodes nodes) {
        const Matrix<T> grad = grad_tile.row_range(0, nodes.size());
        for (Index row = 0; row < grad.rows; ++row)
          pad_row(grad[row], a.out.grad[nodes[row]], outputs);
        add_column_sums(sums[weight_columns], grad);
        if (a.weight.grad) {
          multiply(group_sums, transposed(groups.gather(input, nodes)), grad,
                   std::exchange(into, Into::add));
        }
        multiply(product, as_is(grad.column_range(0, outputs)), folded);
        for (Index row = 0; row < grad.rows; ++row) {
          if (a.x.grad) copy_row(a.x.grad[nodes[row]], product[row], own);
          if (a.messages.grad)
            copy_row(a.messages.grad[nodes[row]], product[row] + own, groups.aggregated);
        }
      });

      const Index block = groups.aggregated * sums.stride;
      add_rows(sums.data, sums.data, group_sums.data, own * sums.stride);
      for (Index s = 0; s < kScalers; ++s) {
        for (Index i = 0; i < block; i += kLanes<T>) {
          add_to(sums[own] + s * block + i, load(group_sums[own] + i) * scalers[s]);
        }
      }
    });
  });

  write_linear_gradients(a.weight.grad, a.bias.grad, sum_of(partial_sums));
}

PYHYBRID_INSTANTIATE(DegreeLinear);

}  // namespace pyhybrid

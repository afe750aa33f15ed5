#include <map>
#include <span>

#include "common/multiply.h"
#include "common/parallel.h"
#include "degree_linear/degree_linear.h"

namespace pyhybrid {
namespace {

using Nodes = std::span<const Index>;

// How the weight folds for one degree. Both weights are blocks of `width` inputs; block 0 is x's.
struct Folding {
  struct Term {
    Index folded_block, block;
    double factor;
  };
  Index first, count;  // of the statistics that are read
  std::vector<Term> terms{{0, 0, 1}};

  Folding(Index degree, double mean_log_degree, double mean_degree)
      : first(degree == 2), count(degree < 2 ? degree : kStatistics - first) {
    const double scalers[kScalers] = {1, std::log1p(degree) / mean_log_degree,
                                      mean_log_degree / std::log1p(std::max<Index>(degree, 1)),
                                      degree / mean_degree};
    const auto add = [&](Index read, Index statistic, double share) {
      for (Index s = 0; s < kScalers; ++s) {
        terms.push_back({1 + read - first, 1 + s * kStatistics + statistic, scalers[s] * share});
      }
    };
    for (Index read = first; read < first + count; ++read) add(read, read, 1);
    for (const Index extreme : {1, 2}) {
      if (degree == 1) add(0, extreme, 1);
      if (degree == 2) add(extreme, 0, 0.5);
    }
  }
};

template <class T>
void add_scaled(T* target, const T* source, Index size, Real<T> factor) {
  for_vectors<T>(size, [&](Index c, Index n) PYHYBRID_INLINE {
    add_to(target + c, load(source + c, n) * factor, n);
  });
}

// One thread's nodes, in tiles of one degree.
template <class T>
class Groups {
 public:
  const Index width, outputs, block;  // `block` counts the values in a transposed weight's block
  const Tile<T> folded;               // transposed

  Groups(const DegreeLinearArguments<T>& a, Input<T> transposed_weight, Index begin, Index end)
      : width(a.x.value.columns),
        outputs(a.weight.value.rows),
        block(width * padded<T>(outputs)),
        folded((1 + kStatistics) * width, outputs),
        a_(a),
        weight_(transposed_weight),
        input_(kTileRows, folded.rows + kLanes<T>) {
    for (Index node = begin; node < end; ++node) {
      by_degree_[a.offsets[node + 1] - a.offsets[node]].push_back(node);
    }
  }

  // Calls body(folding, for_tiles) for each degree, with `folded` set for it. for_tiles(each) calls
  // each(nodes, their inputs).
  template <class Body>
  void for_each(Body body) const {
    for (const auto& [degree, nodes] : by_degree_) {
      const Folding folding(degree, a_.mean_log_degree, a_.mean_degree);
      std::fill_n(folded.data, (1 + folding.count) * block, T{});
      for (const auto& term : folding.terms) {
        add_scaled(folded.data + term.folded_block * block, weight_.data + term.block * block,
                   block, term.factor);
      }
      body(folding, [&, &nodes = nodes](auto each) {
        for (size_t first = 0; first < nodes.size(); first += kTileRows) {
          const Nodes tile =
              Nodes(nodes).subspan(first, std::min<size_t>(kTileRows, nodes.size() - first));
          each(tile, gather(folding, tile));
        }
      });
    }
  }

 private:
  Input<T> gather(const Folding& folding, Nodes nodes) const {
    for (size_t row = 0; row < nodes.size(); ++row) {
      pad_row(input_[row], a_.x.value[nodes[row]], width);
      pad_row(input_[row] + width, a_.messages.value[nodes[row]] + folding.first * width,
              folding.count * width);
    }
    return {input_.data, std::ssize(nodes), (1 + folding.count) * width, input_.stride};
  }

  const DegreeLinearArguments<T>& a_;
  Input<T> weight_;
  Tile<T> input_;
  std::map<Index, std::vector<Index>> by_degree_;
};

template <class T>
Partition nodes_of(const DegreeLinearArguments<T>& a) {
  return Partition::even(a.x.value.rows, a.messages.value.columns * a.weight.value.rows);
}

}  // namespace

template <Isa isa, class T>
void DegreeLinear<isa, T>::forward(const DegreeLinearArguments<T>& a) {
  const Tile<T> weight = transposed_copy<T>(a.weight.value);
  nodes_of(a).run([&](Index, Index begin, Index end) {
    const Groups<T> groups(a, weight, begin, end);
    const Tile<T> product(kTileRows, groups.outputs);
    groups.for_each([&](const Folding&, auto for_tiles) {
      for_tiles([&](Nodes nodes, Input<T> input) {
        multiply(product, as_is(input), groups.folded);
        for (Index row = 0; row < input.rows; ++row) {
          add_rows(a.out.value[nodes[row]], product[row], a.bias.value.data, groups.outputs);
        }
      });
    });
  });
}

template <Isa isa, class T>
void DegreeLinear<isa, T>::backward(const DegreeLinearArguments<T>& a) {
  const Tile<T> weight = transposed_copy<T>(a.weight.value);
  const Partition parts = nodes_of(a);
  std::vector<Tile<T>> partial_sums(parts.size());  // the weight's, transposed, then the bias's

  parts.run([&](Index part, Index begin, Index end) {
    const Groups<T> groups(a, weight, begin, end);
    const Index width = groups.width, outputs = groups.outputs, most_inputs = groups.folded.rows;
    const Tile<T>& sums = partial_sums[part] = Tile<T>(weight.rows + 1, outputs);
    const Tile<T> upright(outputs, most_inputs), folded_sums(most_inputs, outputs);
    const Tile<T> grad_tile(kTileRows, outputs), product(kTileRows, most_inputs);

    groups.for_each([&](const Folding& folding, auto for_tiles) {
      const Index read = folding.count * width, inputs = width + read;
      transpose(upright, groups.folded.row_range(0, inputs).column_range(0, outputs));
      clear<T>(folded_sums);
      for_tiles([&](Nodes nodes, Input<T> input) {
        const Matrix<T> grad = grad_tile.row_range(0, input.rows).column_range(0, outputs);
        for (Index row = 0; row < grad.rows; ++row)
          pad_row(grad[row], a.out.grad[nodes[row]], outputs);
        add_column_sums(sums[weight.rows], grad);
        if (a.weight.grad) multiply(folded_sums, transposed(input), grad, folded_sums);
        multiply(product.column_range(0, padded<T>(inputs)), as_is(grad), upright);
        for (Index row = 0; row < grad.rows; ++row) {
          if (a.x.grad) copy_row(a.x.grad[nodes[row]], product[row], width);
          if (!a.messages.grad) continue;
          T* const out = a.messages.grad[nodes[row]];
          std::fill(out, out + folding.first * width, T{});
          copy_row(out + folding.first * width, product[row] + width, read);
          std::fill(out + folding.first * width + read, out + kStatistics * width, T{});
        }
      });
      for (const auto& term : folding.terms) {
        add_scaled(sums.data + term.block * groups.block,
                   folded_sums.data + term.folded_block * groups.block, groups.block, term.factor);
      }
    });
  });

  write_linear_gradients(a.weight.grad, a.bias.grad, sum_of(partial_sums));
}

PYHYBRID_INSTANTIATE(DegreeLinear);

}  // namespace pyhybrid

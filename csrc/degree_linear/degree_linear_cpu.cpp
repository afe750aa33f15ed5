#include <map>
#include <span>

#include "common/parallel.h"
#include "degree_linear/degree_linear.h"
#include "degree_linear/folded_weight.h"

namespace pyhybrid {
namespace {

using Nodes = std::span<const Index>;

// One thread's nodes, in tiles of one degree.
template <class T>
class Groups {
 public:
  FoldedWeight<T> folded;
  Lookahead lookahead;

  Groups(const DegreeLinearArguments<T>& a, Input<T> transposed_weight, Index begin, Index end)
      : folded(a, transposed_weight), a_(a), input_(kTileRows, most_inputs() + kLanes<T>) {
    for (Index node = begin; node < end; ++node) {
      by_degree_[a.offsets[node + 1] - a.offsets[node]].push_back(node);
    }
  }

  Index most_inputs() const { return a_.messages.value.columns + a_.x.value.columns + 1; }

  // Calls body(for_tiles) for each degree, with `folded` set for it. for_tiles(each) calls
  // each(nodes, their inputs).
  template <class Body>
  void for_each(Body body) {
    for (const auto& group : by_degree_) {
      folded.fold(group.first);
      body([&](auto each) {
        for (Nodes rest = group.second; !rest.empty();) {
          const Nodes tile = rest.first(std::min<size_t>(kTileRows, rest.size()));
          rest = rest.subspan(tile.size());
          look_ahead(rest.first(std::min<size_t>(kTileRows, rest.size())));
          each(tile, gather(tile));
        }
      });
    }
  }

 private:
  Input<T> read() const {
    return a_.messages.value.column_range(folded.first_read(), folded.read());
  }

  void look_ahead(Nodes nodes) {
    lookahead.clear();
    for (const Index node : nodes) {
      for (const Input<T>& matrix : {read(), a_.x.value, a_.out.grad}) lookahead.add(matrix, node);
    }
  }

  Input<T> gather(Nodes nodes) const {
    const Input<T> messages = read(), x = a_.x.value;
    for (size_t row = 0; row < nodes.size(); ++row) {
      T* const input = input_[row];
      pad_row(input, messages[nodes[row]], messages.columns);
      pad_row(input + messages.columns, x[nodes[row]], x.columns);
      input[messages.columns + x.columns] = T{} + Real<T>(1);
    }
    return {input_.data, std::ssize(nodes), folded.rows().rows, input_.stride};
  }

  const DegreeLinearArguments<T>& a_;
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
    Groups<T> groups(a, weight, begin, end);
    const Tile<T> product(kTileRows, weight.columns);
    groups.for_each([&](auto for_tiles) {
      for_tiles([&](Nodes nodes, Input<T> input) {
        multiply(product, as_is(input), groups.folded.rows(), {}, &groups.lookahead);
        for (Index row = 0; row < input.rows; ++row) {
          copy_row(a.out.value[nodes[row]], product[row], a.out.value.columns);
        }
      });
    });
  });
}

template <Isa isa, class T>
void DegreeLinear<isa, T>::backward(const DegreeLinearArguments<T>& a) {
  const Index width = a.x.value.columns, outputs = a.weight.value.rows;
  const Tile<T> weight = transposed_copy<T>(a.weight.value);
  const Partition parts = nodes_of(a);
  std::vector<Tile<T>> weight_sums(parts.size()), receiver_sums(parts.size());

  parts.run([&](Index part, Index begin, Index end) {
    weight_sums[part] = Tile<T>(weight.rows + 1, outputs);
    receiver_sums[part] = Tile<T>(width + 1, width);
    Groups<T> groups(a, weight, begin, end);
    const Tile<T> upright(outputs, groups.most_inputs()),
        folded_sums(groups.most_inputs(), outputs);
    const Tile<T> grad_tile(kTileRows, outputs), product(kTileRows, groups.most_inputs());

    groups.for_each([&](auto for_tiles) {
      const Index first_read = groups.folded.first_read(), read = groups.folded.read();
      transpose(upright, groups.folded.rows().column_range(0, outputs));
      clear<T>(folded_sums);
      for_tiles([&](Nodes nodes, Input<T> input) {
        const Matrix<T> grad = grad_tile.row_range(0, input.rows).column_range(0, outputs);
        for (Index row = 0; row < grad.rows; ++row)
          pad_row(grad[row], a.out.grad[nodes[row]], outputs);
        if (a.weight.grad || a.bias.grad || a.receiver.grad) {
          multiply(folded_sums, transposed(input), grad, folded_sums, &groups.lookahead);
        }
        multiply(product.column_range(0, padded<T>(read + width)), as_is(grad), upright, {},
                 &groups.lookahead);
        for (Index row = 0; row < grad.rows; ++row) {
          if (a.x.grad) copy_row(a.x.grad[nodes[row]], product[row] + read, width);
          if (!a.messages.grad) continue;
          T* const out = a.messages.grad[nodes[row]];
          std::fill(out, out + first_read, T{});
          copy_row(out + first_read, product[row], read);
          std::fill(out + first_read + read, out + kStatistics * width, T{});
        }
      });
      groups.folded.unfold(folded_sums, weight_sums[part], receiver_sums[part]);
    });
  });

  write_linear_gradients(a.weight.grad, a.bias.grad, sum_of(weight_sums));
  write_linear_gradients(a.receiver.grad, {}, sum_of(receiver_sums));
}

PYHYBRID_INSTANTIATE(DegreeLinear);

}  // namespace pyhybrid

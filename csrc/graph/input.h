// The torch side of operators on (edge_index, ptr): checks, results, and threads over graphs.
#pragma once

#include <ATen/ops/empty.h>

#include <numeric>

#include "common/matrix.h"
#include "common/parallel.h"
#include "graph/batch.h"
#include "torch/support.h"

namespace pyhybrid {

inline void check_graph_shapes(const Tensor& edge_index, const Tensor& ptr) {
  check_shape("edge_index", edge_index, {2, kAny}, at::kLong);
  check_shape("ptr", ptr, {kAny}, at::kLong);
}

// Not yet cleared. Kernels write only what a graph has.
inline Tensor allocate_encodings(const Tensor& ptr, c10::SymInt rows, Index columns) {
  return at::empty_symint({std::move(rows), columns}, ptr.options().dtype(at::kFloat));
}

// A row for each node, and one for each listed edge.
inline std::tuple<Tensor, Tensor> allocate_for_nodes_and_edges(const Tensor& edge_index,
                                                               const Tensor& ptr, c10::SymInt nodes,
                                                               Index node_columns,
                                                               Index edge_columns) {
  check_graph_shapes(edge_index, ptr);
  return {allocate_encodings(ptr, std::move(nodes), node_columns),
          allocate_encodings(ptr, edge_index.sym_size(1), edge_columns)};
}

inline Matrix<float> encodings_view(const Tensor& encodings) {
  return {encodings.data_ptr<float>(), encodings.size(0), encodings.size(1)};
}

// Raises on construction unless the tensors describe a batch of `nodes` nodes.
class GraphInput {
 public:
  GraphInput(const Tensor& edge_index, const Tensor& ptr, Index nodes)
      : edge_index_(edge_index.contiguous()), ptr_(ptr.contiguous()) {
    check_graph_shapes(edge_index_, ptr_);
    check_offsets("ptr", ptr_, nodes);
    check_indices("edge_index", edge_index_, nodes);
    batch_.source = edge_index_.const_data_ptr<Index>();
    batch_.target = batch_.source + edge_index_.size(1);
    batch_.node_offsets = {ptr_.const_data_ptr<Index>(), static_cast<size_t>(ptr_.numel())};
    group_edges(graph_of_each_node());
  }

  // Calls Kernel<isa>::run(batch, graph, arguments...) for all graphs in parallel.
  template <template <Isa> class Kernel, class... Arguments>
  void run(Arguments... arguments) const {
    dispatch([&]<Isa isa>() {
      run_tasks(batch_.graph_count(),
                [&](Index graph) { Kernel<isa>::run(batch_, graph, arguments...); });
    });
  }

 private:
  std::vector<Index> graph_of_each_node() const {
    std::vector<Index> graph_of;
    for (Index graph = 0; graph < batch_.graph_count(); ++graph) {
      const Index size = batch_.node_offsets[graph + 1] - batch_.node_offsets[graph];
      TORCH_CHECK_VALUE(size <= kMaxGraphNodes, "graph ", graph, " has ", size,
                        " nodes, but graph encodings are limited to ", kMaxGraphNodes);
      graph_of.insert(graph_of.end(), size, graph);
    }
    return graph_of;
  }

  void group_edges(const std::vector<Index>& graph_of) {
    const Index listed = edge_index_.size(1);
    const Index *source = batch_.source, *target = batch_.target;
    std::vector<Index> ends(batch_.graph_count() + 1);
    for (Index edge = 0; edge < listed; ++edge) {
      const Index graph = graph_of[source[edge]], other = graph_of[target[edge]];
      TORCH_CHECK_VALUE(graph == other, "edge ", edge, " joins graph ", graph, " to graph ", other);
      ends[graph] += source[edge] != target[edge];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    batch_.edges.resize(ends.back());
    for (Index edge = listed - 1; edge >= 0; --edge) {
      if (source[edge] != target[edge]) batch_.edges[--ends[graph_of[source[edge]]]] = edge;
    }
    batch_.edge_offsets = std::move(ends);  // each has moved back to its graph's start
  }

  Tensor edge_index_, ptr_;
  GraphBatch batch_;
};

}  // namespace pyhybrid

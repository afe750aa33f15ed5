#include "laplacian/block_modes.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Calls write(number of the graph, graph, modes) in all threads of a block, for each graph.
template <class Write>
void for_spectra(Queue& queue, SmallGraphs graphs, Index count, bool whole_eigenspaces,
                 Write write) {
  if (count == 0) return;
  const ModeRequest request{static_cast<int>(std::min<Index>(count, graphs.largest)),
                            whole_eigenspaces};
  const int square = graphs.largest * graphs.largest;
  const int doubles = BlockModes::shared_doubles(graphs.largest);
  const Grid grid{graph_blocks(graphs, square * sizeof(double)), BlockModes::kThreads,
                  doubles * sizeof(double) + BlockGraph::shared_bytes(graphs.largest)};
  const Matrix<double> scratch = queue.scratch<double>(grid.blocks, square);
  launch(queue, grid, [=] PYHYBRID_DEVICE() {
    double* const shared = static_cast<double*>(shared_memory());
    for (Index index = block_index(); index < graphs.count; index += block_count()) {
      const BlockGraph graph(graphs, index, shared + doubles);
      if (graph.size < 2) continue;
      write(index, graph, BlockModes(graph, request, shared, scratch[block_index()]));
    }
  });
}

// Fills `row` with the root mean square of entry(vector) over the eigenspace of each column.
template <class Entry>
PYHYBRID_DEVICE void write_magnitudes(const BlockModes& modes, float* row, Index columns,
                                      Entry entry) {
  for (int first = 0; first < modes.count();) {
    const int end = eigenspace_end(modes.values(), modes.count(), first);
    double squares = 0;
    for (int rank = first; rank < end; ++rank) {
      const double value = entry(modes.vector(rank));
      squares += value * value;
    }
    const float magnitude = std::sqrt(squares / (end - first));
    for (; first < end; ++first) {
      if (first < columns) row[first] = magnitude;
    }
  }
}

}  // namespace PYHYBRID_ISA

void LaplacianEigenvectors<Isa::gpu>::run(Queue& queue, const SmallGraphs& graphs,
                                          Matrix<float> values, Matrix<float> vectors) {
  for_spectra(queue, graphs, values.columns, /*whole_eigenspaces=*/false,
              [=] PYHYBRID_DEVICE(Index index, const BlockGraph& graph, const BlockModes& modes) {
                const int own = thread_index();
                if (own < modes.count()) values[index][own] = modes.values()[own];
                for (int rank = 0; own < graph.size && rank < modes.count(); ++rank)
                  vectors[graph.first_row + own][rank] = modes.vector(rank)[own];
              });
}

void LaplacianEncodings<Isa::gpu>::run(Queue& queue, const SmallGraphs& graphs, Matrix<float> node,
                                       Matrix<float> edge) {
  for_spectra(queue, graphs, node.columns, /*whole_eigenspaces=*/true,
              [=] PYHYBRID_DEVICE(Index, const BlockGraph& graph, const BlockModes& modes) {
                const int own = thread_index();
                if (own >= graph.size) return;
                write_magnitudes(modes, node[graph.first_row + own], node.columns,
                                 [&](const double* vector) { return vector[own]; });
                graph.for_sent_edges([&](Index row, int target) {
                  write_magnitudes(modes, edge[row], edge.columns, [&](const double* vector) {
                    return vector[own] - vector[target];
                  });
                });
              });
}

}  // namespace pyhybrid

#include "topology/block_walks.h"

namespace pyhybrid {
namespace {

static_assert(kMaxGpuTopologyNodes <= kBlockThreads);

// Peels off the nodes with at most 0, 1, 2 ... neighbours left. `peeled` is room for a set of
// nodes.
PYHYBRID_DEVICE int core_number(const BlockGraph& graph, unsigned* peeled) {
  const int node = thread_index();
  if (node < graph.words) peeled[node] = 0;
  sync_block();
  int own_core = node < graph.size ? -1 : 0;
  for (int core = 0, count = 0; count < graph.size;) {
    const bool goes =
        own_core < 0 && graph.degree(node) - graph.overlap(graph.row(node), peeled) <= core;
    sync_block();
    if (goes) own_core = core, BlockGraph::add(peeled, node);
    sync_block();
    const int before = count;
    count = graph.overlap(peeled, peeled);
    core += count == before;
  }
  return own_core;
}

// `terms` is shared memory for a value per thread.
PYHYBRID_DEVICE void write_edges(const BlockGraph& graph, const BlockPaths& paths,
                                 CommonNeighbours* terms, Matrix<float> edge) {
  const int node = thread_index(), degree = node < graph.size ? graph.degree(node) : 0;
  terms[node] = CommonNeighbours::one_of_degree(degree);
  sync_block();
  const double per_pair = betweenness_per_pair(graph.size);
  graph.for_sent_edges([&](Index row, int target) {
    CommonNeighbours common;
    graph.for_common_neighbours(node, target, [&](int both) { common += terms[both]; });
    write_local_edge_columns(edge[row], degree, graph.degree(target), common);
    edge[row][kEdgeBetweenness] =
        paths.link_pairs(vmin(node, target), vmax(node, target)) * per_pair;
  });
}

struct Shared {
  double posted[kMaxGpuTopologyNodes];
  CommonNeighbours terms[kMaxGpuTopologyNodes];
  unsigned peeled[BlockGraph::words_for(kMaxGpuTopologyNodes)];
};

PYHYBRID_DEVICE void write_graph(const BlockGraph& graph, Shared& shared, BlockPaths::Visit* visits,
                                 LanczosScratch lanczos, Matrix<float> node, Matrix<float> edge) {
  const BlockPaths paths(graph, visits);
  write_edges(graph, paths, shared.terms, edge);
  const BlockWalks walks(graph, paths.reach(), shared.posted);
  const double pagerank = walks.pagerank(), centrality = walks.eigenvector_centrality(lanczos);
  const int core = core_number(graph, shared.peeled), own = thread_index();
  if (own >= graph.size) return;

  float* const values = node[graph.first_row + own];
  int linked_pairs = 0;
  graph.for_neighbours(own, [&](int other) { linked_pairs += graph.common_count(own, other); });
  write_local_node_columns(values, graph.degree(own), linked_pairs, core);
  write_path_columns(values, paths.reach().distances, paths.node_pairs(own), paths.reach().size,
                     graph.size);
  values[kPageRank] = pagerank;
  values[kEigenvectorCentrality] = centrality;
}

}  // namespace

void TopologicalEncodings<Isa::gpu>::run(Queue& queue, const SmallGraphs& given, Matrix<float> node,
                                         Matrix<float> edge) {
  const SmallGraphs graphs = given;
  const Index square = graphs.largest * graphs.largest, steps = max_lanczos_steps(graphs.largest);
  const Index blocks = graph_blocks(graphs, square * sizeof(BlockPaths::Visit) +
                                                steps * (sizeof(LanczosRow) + 2 * sizeof(double)));
  const auto visits = queue.scratch<BlockPaths::Visit>(blocks, square);
  const auto rows = queue.scratch<LanczosRow>(blocks, steps);
  const auto vectors = queue.scratch<double>(blocks, 2 * steps);
  const Grid grid{blocks, static_cast<int>(64 * blocks_for(graphs.largest, 64)),
                  sizeof(Shared) + BlockGraph::shared_bytes(graphs.largest)};
  launch(queue, grid, [=] PYHYBRID_DEVICE() {
    const Index block = block_index();
    Shared* const shared = static_cast<Shared*>(shared_memory());
    for (Index index = block; index < graphs.count; index += block_count()) {
      write_graph(BlockGraph(graphs, index, shared + 1), *shared, visits[block],
                  {rows[block], vectors[block], vectors[block] + steps}, node, edge);
    }
  });
}

}  // namespace pyhybrid

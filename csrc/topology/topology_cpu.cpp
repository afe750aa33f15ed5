#include "topology/eigenvector_centrality.h"
#include "topology/neighbourhoods.h"
#include "topology/pagerank.h"
#include "topology/shortest_paths.h"
#include "topology/topology.h"

namespace pyhybrid {
namespace {

void write_path_measures(const Component& component, double graph_size, Matrix<float> node,
                         Matrix<float> edge) {
  const auto [distances, link_pairs] = shortest_paths(component);
  const double others = component.size() - 1;
  // A path through a node uses two of its links, and a path that ends there uses one.
  std::vector<double> ordered_pairs(component.size(), -others);
  for (size_t link = 0; link < link_pairs.size(); ++link) {
    ordered_pairs[component.links[link].low] += link_pairs[link];
    ordered_pairs[component.links[link].high] += link_pairs[link];
  }
  for (int index = 0; index < component.size(); ++index) {
    write_path_columns(node[component.rows[index]], distances[index],
                       std::max(ordered_pairs[index], 0.0), component.size(), graph_size);
  }
  const double per_pair = betweenness_per_pair(graph_size);
  for (const auto [row, link] : component.listed) {
    edge[row][kEdgeBetweenness] = link_pairs[link] * per_pair;
  }
}

void write_local_measures(const Component& component, Matrix<float> node, Matrix<float> edge) {
  const std::vector<CommonNeighbours> common = common_neighbours(component);
  const std::vector<int> cores = core_numbers(component);
  std::vector<double> linked_neighbour_pairs(component.size());  // ordered pairs
  for (size_t link = 0; link < common.size(); ++link) {
    linked_neighbour_pairs[component.links[link].low] += common[link].count;
    linked_neighbour_pairs[component.links[link].high] += common[link].count;
  }
  for (int index = 0; index < component.size(); ++index) {
    write_local_node_columns(node[component.rows[index]], component.degree(index),
                             linked_neighbour_pairs[index], cores[index]);
  }
  for (const auto [row, link] : component.listed) {
    const auto [low, high] = component.links[link];
    write_local_edge_columns(edge[row], component.degree(low), component.degree(high),
                             common[link]);
  }
}

void write_walk_measures(const Component& component, double graph_visits, Matrix<float> node) {
  const std::vector<double> centrality = eigenvector_centrality(component);
  const std::vector<double> visits = walk_visits(component);
  for (int index = 0; index < component.size(); ++index) {
    node[component.rows[index]][kEigenvectorCentrality] = centrality[index];
    node[component.rows[index]][kPageRank] = visits[index] / graph_visits;
  }
}

}  // namespace

template <Isa isa>
void TopologicalEncodings<isa>::run(const GraphBatch& batch, Index graph, Matrix<float> node,
                                    Matrix<float> edge) {
  const SimpleGraph simple(batch, graph);
  double graph_visits = 0;
  for (const Component& component : simple.components()) {
    graph_visits += total_walk_visits(component.size());
  }
  for (const Component& component : simple.components()) {
    write_path_measures(component, simple.size(), node, edge);
    write_local_measures(component, node, edge);
    write_walk_measures(component, graph_visits, node);
  }
}

template struct TopologicalEncodings<Isa::PYHYBRID_ISA>;

}  // namespace pyhybrid

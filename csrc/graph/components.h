// Turns the edges listed for a graph into the connected components of its simple undirected graph.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "graph/batch.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// An edge of the simple graph, with low < high.
struct Link {
  int low, high;
};

// A row of edge_index, and the link that it stands for.
struct ListedEdge {
  Index row;
  int link;
};

// Nodes are numbered from 0 in breadth-first order, so near numbers are near in the graph.
struct Component {
  std::span<const Index> rows;  // each node's number in the batch
  std::span<const Link> links;  // sorted by `low`
  std::span<const ListedEdge> listed;
  const int *offsets, *adjacent;

  int size() const { return static_cast<int>(rows.size()); }
  int degree(int node) const { return offsets[node + 1] - offsets[node]; }
  std::span<const int> neighbours(int node) const {
    return {adjacent + offsets[node], adjacent + offsets[node + 1]};
  }

  // One row of the adjacency matrix times `values`.
  template <class T>
  __attribute__((always_inline)) T sum_around(int node, const std::vector<T>& values) const {
    T sum{};
    for (const int neighbour : neighbours(node)) sum += values[neighbour];
    return sum;
  }
};

// Owns what its components view.
class SimpleGraph {
 public:
  SimpleGraph(const GraphBatch& batch, Index graph)
      : first_row_(batch.node_offsets[graph]),
        size_(static_cast<int>(batch.node_offsets[graph + 1] - first_row_)),
        rows_(size_),
        offsets_(size_ + 1),
        adjacent_(2 * batch.edges_of(graph).size()),
        links_(batch.edges_of(graph).size()),
        listed_(links_.size()) {
    split(Incidence(batch, graph, size_));
  }
  SimpleGraph(const SimpleGraph&) = delete;

  int size() const { return size_; }
  const std::vector<Component>& components() const { return components_; }

 private:
  // Each listed edge under both of its ends, repeats included.
  struct Incidence {
    struct Entry {
      Index row;
      int other;
    };
    std::vector<Index> offsets;
    std::vector<Entry> entries;

    Incidence(const GraphBatch& batch, Index graph, int size) : offsets(size + 1) {
      const Index first = batch.node_offsets[graph];
      for (const Index row : batch.edges_of(graph)) {
        ++offsets[batch.source[row] - first];
        ++offsets[batch.target[row] - first];
      }
      std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
      entries.resize(offsets.back());
      for (const Index row : batch.edges_of(graph)) {
        const int source = batch.source[row] - first, target = batch.target[row] - first;
        entries[--offsets[source]] = {row, target};
        entries[--offsets[target]] = {row, source};
      }
    }

    std::span<const Entry> of(Index node) const {
      return {entries.data() + offsets[node], entries.data() + offsets[node + 1]};
    }
  };

  void split(const Incidence& incidence) {
    struct Mark {
      int number = -1;     // within its component
      int met_from = -1;   // the last node that had it as a neighbour
      int link_from = -1;  // the link to that node
    };
    std::vector<Mark> marks(size_);
    Index* rows = rows_.data();
    Link* links = links_.data();
    ListedEdge* listed = listed_.data();
    int adjacent_count = 0;
    for (int root = 0; root < size_; ++root) {
      if (marks[root].number >= 0) continue;
      int* offsets = offsets_.data() + (rows - rows_.data());
      size_t link_count = 0, listed_count = 0;
      int size = 1;
      marks[root].number = 0;
      rows[0] = first_row_ + root;
      for (int node = 0; node < size; ++node) {
        for (const auto [row, other] : incidence.of(rows[node] - first_row_)) {
          Mark& mark = marks[other];
          if (mark.number < 0) {
            mark.number = size;
            rows[size++] = first_row_ + other;
          }
          if (mark.met_from != node) {
            mark.met_from = node;
            mark.link_from = static_cast<int>(link_count);
            adjacent_[adjacent_count++] = mark.number;
            if (node < mark.number) links[link_count++] = {node, mark.number};
          }
          if (node < mark.number) listed[listed_count++] = {row, mark.link_from};
        }
        offsets[node + 1] = adjacent_count;
      }
      components_.push_back({{rows, rows + size},
                             {links, link_count},
                             {listed, listed_count},
                             offsets,
                             adjacent_.data()});
      rows += size;
      links += link_count;
      listed += listed_count;
    }
  }

  Index first_row_;
  int size_;
  std::vector<Index> rows_;
  std::vector<int> offsets_, adjacent_;
  std::vector<Link> links_;
  std::vector<ListedEdge> listed_;
  std::vector<Component> components_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

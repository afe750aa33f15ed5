// One graph of a batch as a GPU's block sees it: a thread per node, and adjacency as rows of bits.
#pragma once

#include "gpu/loops.h"
#include "graph/small_graphs.h"

namespace pyhybrid {
inline namespace PYHYBRID_ISA {

// Scratch memory is per block, and blocks take one graph after another if it would exceed this.
inline constexpr Index kGraphScratchBytes = Index{1} << 28;

inline Index graph_blocks(const SmallGraphs& graphs, Index scratch_bytes_each) {
  return std::min(graphs.count, kGraphScratchBytes / scratch_bytes_each);
}

class BlockGraph {
 public:
  static constexpr int words_for(int nodes) { return blocks_for(nodes, 32); }
  static constexpr size_t shared_bytes(int nodes) {
    return sizeof(unsigned) * nodes * words_for(nodes);
  }

  // All threads of the block construct it together. `bits` is shared memory.
  PYHYBRID_DEVICE BlockGraph(const SmallGraphs& batch, Index graph, void* bits)
      : first_row(batch.node_offsets[graph]),
        size(batch.node_offsets[graph + 1] - first_row),
        words(words_for(size)),
        batch_(batch),
        bits_(static_cast<unsigned*>(bits)) {
    const int node = thread_index();
    sync_block();  // the graph before is done with shared memory
    for (int word = node; word < size * words; word += block_threads()) bits_[word] = 0;
    sync_block();
    for_sent_edges([&](Index, int target) {
      add(row(node), target);
      add(row(target), node);
    });
    sync_block();
  }

  PYHYBRID_DEVICE static void add(unsigned* set, int node) {
    atomic_or(set + node / 32, 1u << node % 32);
  }

  PYHYBRID_DEVICE unsigned* row(int node) const { return bits_ + node * words; }

  // How many nodes two sets have in common.
  PYHYBRID_DEVICE int overlap(const unsigned* set, const unsigned* other) const {
    int count = 0;
    for (int word = 0; word < words; ++word) count += count_bits(set[word] & other[word]);
    return count;
  }

  PYHYBRID_DEVICE int common_count(int node, int other) const {
    return overlap(row(node), row(other));
  }
  PYHYBRID_DEVICE int degree(int node) const { return common_count(node, node); }

  // Calls body(neighbour of both), in rising order.
  template <class Body>
  PYHYBRID_DEVICE void for_common_neighbours(int node, int other, Body body) const {
    for (int word = 0; word < words; ++word) {
      for (unsigned bits = row(node)[word] & row(other)[word]; bits; bits &= bits - 1)
        body(32 * word + lowest_bit(bits));
    }
  }

  template <class Body>
  PYHYBRID_DEVICE void for_neighbours(int node, Body body) const {
    for_common_neighbours(node, node, body);
  }

  // Calls body(row of edge_index, target) for the edges listed from this thread's node, if any.
  template <class Body>
  PYHYBRID_DEVICE void for_sent_edges(Body body) const {
    if (thread_index() >= size) return;
    for (int link = batch_.first_sent[first_row + thread_index()]; link;) {
      const int edge = link - 1;
      link = batch_.next_sent[edge];
      body(edge, static_cast<int>(batch_.target[edge] - first_row));
    }
  }

  const Index first_row;
  const int size, words;

 private:
  const SmallGraphs batch_;
  unsigned* const bits_;
};

}  // namespace PYHYBRID_ISA
}  // namespace pyhybrid

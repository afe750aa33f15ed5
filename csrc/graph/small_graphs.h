// A batch of graphs in a GPU's memory, each small enough for one block of threads.
#pragma once

#include "gpu/queue.h"

namespace pyhybrid {

// The edges that a node sends form a chain, which takes no sort to make. Its order changes from run
// to run, so no sum may follow it. A link of a chain is an edge's row plus one, or 0 at the end.
struct SmallGraphs {
  const Index *source, *target, *node_offsets;
  Index count, nodes, edges;
  int *first_sent, *next_sent;  // by node and by edge
  int largest;                  // the nodes of the largest graph
};

// Makes the chains, without self-loops, and finds `*largest`. That and `first_sent` start as zeros.
// If the input is no batch of graphs, `*largest` becomes larger than any graph may be.
// It also clears an operator's two contiguous results, which spares two launches.
PYHYBRID_GPU_ENTRY void survey_graphs(Queue& queue, const SmallGraphs& graphs, int* largest,
                                      Matrix<float> first, Matrix<float> second);

}  // namespace pyhybrid

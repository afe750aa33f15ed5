#include "graph/edge_lists.h"
#include "pools/steps.h"

namespace pyhybrid {

template <class T>
void Pools<Isa::gpu, T>::forward(Queue& queue, const PoolsArguments<T>& a) {
  check_ptr(queue, a.ptr, a.graphs, a.x.value.rows);
  for_channels<T, PoolsForward<T>>(queue, a.rows(), a.channels(), a);
}

PYHYBRID_CHANNEL_PASS(Pools, PoolsArguments, backward, PoolsBackward)
PYHYBRID_INSTANTIATE(Pools);

}  // namespace pyhybrid

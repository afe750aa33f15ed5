// The torch side of graph/edge_lists.h.
#pragma once

#include "torch/operator.h"

namespace pyhybrid {

// For a GPU kernel, the lists at the last of these positions of a call; they are made here if that
// argument is None. The CPU's kernels need none.
const Index* by_sender_of(const Call& call, size_t senders, size_t offsets, size_t by_sender);

}  // namespace pyhybrid

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>

#include "graph/by_sender.h"

namespace pyhybrid {
namespace {

// In the layout of graph/edge_lists.h. No step waits for the device, or is misled by bad values.
Tensor edges_by_sender(const Tensor& senders, const Tensor& offsets) {
  check_shape("senders", senders, {kAny}, at::kLong);
  check_shape("offsets", offsets, {kAny}, at::kLong);
  const Tensor keys = senders.to(at::kInt);  // half as many passes of a radix sort
  const auto [sorted, sent] = keys.sort(/*stable=*/std::optional(true));
  const Tensor nodes = at::arange(offsets.size(0), keys.options());
  const Tensor edges = at::arange(senders.size(0), senders.options());
  const Tensor ends = offsets.slice(0, 1).contiguous();
  return at::cat({at::searchsorted(sorted, nodes), sent,
                  at::searchsorted(ends, edges, /*out_int32=*/false, /*right=*/true)});
}

TORCH_LIBRARY_FRAGMENT(pyhybrid, library) {
  library.def("edges_by_sender(Tensor senders, Tensor offsets) -> Tensor", edges_by_sender);
}

}  // namespace

const Index* by_sender_of(const Call& call, size_t senders, size_t offsets, size_t by_sender) {
  if (!call.queue) return nullptr;
  const Tensor given = call[by_sender];
  const Tensor lists = given.defined() ? given : edges_by_sender(call[senders], call[offsets]);
  check_shape("by_sender", lists, {call[offsets].size(0) + 2 * call[senders].size(0)}, at::kLong);
  return call.queue->keep(lists).const_data_ptr<Index>();
}

}  // namespace pyhybrid

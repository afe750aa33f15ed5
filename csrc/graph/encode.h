// Sends an operator on (edge_index, ptr) to its CPU or GPU kernel.
//
// An `Operator` has these members:
//   name, kMaxGpuNodes
//   results(edge_index, ptr, nodes)       checks shapes, and allocates the two results
//   on_cpu(input, first, second)          fills them, once they are cleared
//   on_gpu(queue, graphs, first, second)
//   example()                             itself, with the arguments for its first-use check
//   comparable(second)                    the part of that result which is not arbitrary
#pragma once

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <limits>

#include "graph/input.h"
#include "graph/small_graphs.h"
#include "torch/device.h"

namespace pyhybrid {

using TensorPair = std::tuple<Tensor, Tensor>;

template <class Operator>
TensorPair encode_on_cpu(const Operator& op, const Tensor& edge_index, const Tensor& ptr,
                         Index nodes) {
  const GraphInput input(edge_index, ptr, nodes);
  const auto [first, second] = op.results(edge_index, ptr, nodes);
  op.on_cpu(input, encodings_view(first.zero_()), encodings_view(second.zero_()));
  return {first, second};
}

// For tensors on any device. It needs only `results` and `on_cpu`.
template <class Operator>
TensorPair encode_through_cpu(const Operator& op, const Tensor& edge_index, const Tensor& ptr,
                              Index nodes) {
  check_device("ptr", ptr, edge_index.device());
  const auto [first, second] = encode_on_cpu(op, edge_index.cpu(), ptr.cpu(), nodes);
  return {first.to(ptr.device()), second.to(ptr.device())};
}

// `results` is the shape function. `arguments` are those between `ptr` and `nodes`.
template <class Run, class Results>
void define_encoding(torch::Library& library, const char* name, const char* arguments, Run* run,
                     Results* results) {
  library.def(c10::str(name, "(Tensor edge_index, Tensor ptr, ", arguments,
                       "SymInt nodes) -> (Tensor, Tensor)")
                  .c_str());
  for (const auto device : {c10::kCPU, c10::kCUDA}) library.impl(name, device, run);
  library.impl(name, c10::kMeta, results);
}

// Empty if a graph is too large, or the input is wrong. Waits for the device once, to learn that.
template <class Operator>
std::optional<TensorPair> encode_on_gpu(const Operator& op, const Tensor& edge_index,
                                        const Tensor& ptr, Index nodes) {
  const Index count = ptr.numel() - 1, edges = edge_index.size(1);
  if (nodes <= 0 || nodes > count * op.kMaxGpuNodes || edges >= std::numeric_limits<int>::max())
    return std::nullopt;
  TorchQueue queue(ptr.device());
  const Tensor ends = edge_index.contiguous(), offsets = ptr.contiguous();
  const Tensor chains = at::zeros({1 + nodes + edges}, ptr.options().dtype(at::kInt));
  const Index* const source = ends.const_data_ptr<Index>();
  int* const largest = chains.data_ptr<int>();
  SmallGraphs graphs{.source = source,
                     .target = source + edges,
                     .node_offsets = offsets.const_data_ptr<Index>(),
                     .count = count,
                     .nodes = nodes,
                     .edges = edges,
                     .first_sent = largest + 1,
                     .next_sent = largest + 1 + nodes,
                     .largest = 0};
  const auto [first, second] = op.results(edge_index, ptr, nodes);
  survey_graphs(queue, graphs, largest, encodings_view(first), encodings_view(second));
  graphs.largest = chains[0].item<int>();
  if (graphs.largest > op.kMaxGpuNodes) return std::nullopt;
  op.on_gpu(queue, graphs, encodings_view(first), encodings_view(second));
  return TensorPair{first, second};
}

// A lone node, a ring for its repeated eigenvalues, and a ring with chords that spans warps.
inline TensorPair example_graphs(Index largest) {
  const std::vector<Index> offsets{0, 1, 25, 25 + largest};
  std::vector<Index> pairs;
  const auto join = [&](int graph, Index node, Index other) {
    const Index first = offsets[graph], size = offsets[graph + 1] - first;
    pairs.insert(pairs.end(), {first + node % size, first + other % size});
  };
  for (Index node = 0; node < 24; ++node) join(1, node, node + 1);
  for (Index node = 0; node < largest; ++node) {
    join(2, node, node + 1);
    if (node % 3 == 0) join(2, node, node + node * node % 17 + 2);
  }
  return {at::tensor(pairs).view({-1, 2}).t(), at::tensor(offsets)};
}

template <class Operator>
void compare_devices(const Operator& op, c10::Device device, const ExpectSame& expect_same) {
  const auto [edge_index, ptr] = example_graphs(std::min(op.kMaxGpuNodes, 67));
  const Index nodes = ptr[-1].template item<Index>();
  const auto [first, second] = encode_on_cpu(op, edge_index, ptr, nodes);
  const auto on_gpu = encode_on_gpu(op, edge_index.to(device), ptr.to(device), nodes);
  TORCH_CHECK(on_gpu, "pyhybrid's kernel `", op.name, "` refuses a valid example on ", device);
  // By column, since their magnitudes differ.
  const auto compare = [&](const Tensor& of_gpu, const Tensor& of_cpu) {
    for (Index column = 0; column < of_cpu.size(1); ++column)
      expect_same(of_gpu.select(1, column), of_cpu.select(1, column));
  };
  compare(std::get<0>(*on_gpu), first);
  compare(op.comparable(std::get<1>(*on_gpu).cpu()), op.comparable(second));
}

template <class Operator>
TensorPair encode(const Operator& op, const Tensor& edge_index, const Tensor& ptr, Index nodes) {
  const c10::Device device = edge_index.device();
  check_device("ptr", ptr, device);
  if (!for_gpu(edge_index)) return encode_on_cpu(op, edge_index, ptr, nodes);
  check_graph_shapes(edge_index, ptr);
  check_on_first_use(op.name, device, at::kFloat, [&](const ExpectSame& expect_same) {
    compare_devices(op.example(), device, expect_same);
  });
  if (auto results = encode_on_gpu(op, edge_index, ptr, nodes)) return std::move(*results);
  return encode_through_cpu(op, edge_index, ptr, nodes);  // which also says what is wrong
}

}  // namespace pyhybrid

// Batch assembly from columnar graphs. Graph g owns rows ptr[g] to ptr[g + 1] of a column.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace pyhybrid::batching {

namespace py = pybind11;
using Indices = py::array_t<int64_t, py::array::c_style>;
using LocalEdges = py::array_t<int32_t, py::array::c_style>;

struct Range {
  int64_t begin, size;
};

struct Selection {
  std::vector<Range> ranges;
  int64_t rows = 0;
};

// The rows of the chosen graphs, checked to lie within a column of `column_rows`.
inline Selection select(const Indices& ptr, const Indices& graphs, int64_t column_rows) {
  const auto offsets = ptr.unchecked<1>();
  const auto chosen = graphs.unchecked<1>();
  Selection selection;
  selection.ranges.reserve(chosen.size());
  for (py::ssize_t i = 0; i < chosen.size(); ++i) {
    const int64_t graph = chosen(i);
    if (graph < 0 || graph >= offsets.size() - 1) {
      throw std::out_of_range("graph " + std::to_string(graph) + " is out of range");
    }
    const int64_t begin = offsets(graph), end = offsets(graph + 1);
    if (begin < 0 || end < begin || end > column_rows) {
      throw std::invalid_argument("ptr does not fit the column at graph " + std::to_string(graph));
    }
    selection.ranges.push_back({begin, end - begin});
    selection.rows += end - begin;
  }
  return selection;
}

// The chosen graphs' rows of a column, one graph after another.
inline py::array gather_rows(const py::array& column, const Indices& ptr, const Indices& graphs) {
  if (column.ndim() == 0 || !(column.flags() & py::array::c_style) ||
      std::string("biuf").find(column.dtype().kind()) == std::string::npos) {
    throw std::invalid_argument("a column must be a contiguous array of numbers");
  }
  const Selection selection = select(ptr, graphs, column.shape(0));
  std::vector<py::ssize_t> shape(column.shape(), column.shape() + column.ndim());
  const int64_t row_bytes = column.nbytes() / std::max<py::ssize_t>(shape[0], 1);
  shape[0] = selection.rows;
  py::array result(column.dtype(), shape);
  const auto* source = static_cast<const char*>(column.data());
  auto* target = static_cast<char*>(result.mutable_data());
  {
    py::gil_scoped_release release;
    for (const Range& range : selection.ranges) {
      target = std::copy_n(source + range.begin * row_bytes, range.size * row_bytes, target);
    }
  }
  return result;
}

// From edges [E, 2], numbered within each graph, to the batch's ptr and edge_index [2, E].
inline py::tuple join_graphs(const LocalEdges& edges, const Indices& node_ptr,
                             const Indices& edge_ptr, const Indices& graphs) {
  if (edges.ndim() != 2 || edges.shape(1) != 2) {
    throw std::invalid_argument("edges must have the shape [E, 2]");
  }
  const Selection nodes = select(node_ptr, graphs, INT64_MAX);
  const Selection links = select(edge_ptr, graphs, edges.shape(0));
  Indices ptr(graphs.size() + 1), edge_index({int64_t{2}, links.rows});
  const int32_t* pairs = edges.data();
  int64_t* offsets = ptr.mutable_data();
  int64_t* senders = edge_index.mutable_data();
  int64_t* receivers = senders + links.rows;
  {
    py::gil_scoped_release release;
    offsets[0] = 0;
    for (size_t g = 0; g < nodes.ranges.size(); ++g) {
      const int64_t first = offsets[g], size = nodes.ranges[g].size;
      const auto [begin, count] = links.ranges[g];
      for (int64_t edge = begin; edge < begin + count; ++edge) {
        const int32_t sender = pairs[2 * edge], receiver = pairs[2 * edge + 1];
        if (std::min(sender, receiver) < 0 || std::max(sender, receiver) >= size) {
          throw std::invalid_argument("edge " + std::to_string(edge) + " leaves its graph");
        }
        *senders++ = first + sender;
        *receivers++ = first + receiver;
      }
      offsets[g + 1] = first + size;
    }
  }
  return py::make_tuple(ptr, edge_index);
}

}  // namespace pyhybrid::batching

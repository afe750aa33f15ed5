// What only Python needs from C++. It is free of torch, so it loads under any torch version.
#include <pybind11/pybind11.h>

#include "graph/batch.h"
#include "python/batching.h"
#include "python/decimals.h"
#include "python/rdkit_binary.h"
#include "python/undirected.h"

PYBIND11_MODULE(_native, module) {
  module.attr("torch_version") = PYHYBRID_TORCH_VERSION;
  module.attr("most_encoded_nodes") = pyhybrid::kMaxGraphNodes;
  module.def("gather_rows", &pyhybrid::batching::gather_rows);
  module.def("join_graphs", &pyhybrid::batching::join_graphs);
  module.def("read_rdkit_binary", &pyhybrid::rdkit::read_binary);
  module.def("read_rdkit_elements", &pyhybrid::rdkit::read_elements);
  module.def("both_ways", &pyhybrid::undirected::both_ways);
  module.def("to_floats", &pyhybrid::decimals::to_floats);
}

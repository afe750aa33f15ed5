// The one part of the runtime that is linked to torch. It is a library of its own, loaded once
// torch's version has been checked: otherwise a mismatch would stop the program before `main`.
#pragma once

#include <cstdint>
#include <variant>

#include "runtime/manifest.h"

namespace pyhybrid {

// A tensor of the model's batch; pyhybrid/data/fields.py lists them.
struct Field {
  std::string name;
  std::vector<int64_t> shape;
  std::variant<std::vector<int64_t>, std::vector<double>> values;
};

using Batch = std::vector<Field>;

// A loaded export. It maps a batch of one graph to float64 results.
struct Program {
  virtual ~Program() = default;
  virtual Arrays run(Batch& batch) = 0;
};

struct Engine {
  // The `pyhybrid.json` of an archive, whose every record is first checked against its checksum.
  std::string (*read_manifest)(const std::string& path);
  std::unique_ptr<Program> (*load)(const std::string& path, const Manifest& manifest);
  void (*set_threads)(int count);
};

// Loads torch, the operators and the engine on the first call.
const Engine& engine();

}  // namespace pyhybrid

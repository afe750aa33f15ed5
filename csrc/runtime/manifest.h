// An export's `pyhybrid.json`, which pyhybrid/deploy/description.py writes.
#pragma once

#include "pyhybrid/pyhybrid.h"

namespace pyhybrid {

// A tensor of the model's batch that is made of the user's `inputs`, side by side.
struct FieldLayout {
  std::string name;
  Input::Level level;
  std::vector<Input> parts;
  bool categorical;
  std::vector<std::vector<int>> known_codes;  // by column; empty if the export checks them itself
};

struct Manifest {
  explicit Manifest(const std::string& json);

  Description description;
  std::vector<FieldLayout> fields;
  bool molecules_only;
  std::string lacks_hydrogens;  // the message for a structure that does

  // What a compiled package needs besides. The names are those of its tensors, in order.
  std::string torch_version, cpu_capability;
  std::vector<std::string> argument_names, result_names;
};

}  // namespace pyhybrid

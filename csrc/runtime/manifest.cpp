#include "runtime/manifest.h"

#include <limits>

#include "runtime/json.h"
#include "runtime/support.h"

namespace pyhybrid {
namespace {

constexpr int kNewestFormat = 1;
using enum Input::Level;

// The widths are those that the first exports, which state none, always have.
const Input kFields[] = {
    {"atom_categories", atom, 8}, {"bond_categories", bond, 3}, {"node_codes", atom, 0},
    {"edge_codes", bond, 0},      {"node_values", atom, 0},     {"edge_values", bond, 0},
    {"graph_inputs", graph, 0},   {"atom_inputs", atom, 0},
};

FieldLayout layout_of(const Input& field, const Json& json) {
  const auto& [name, level, width] = field;
  FieldLayout layout{name, level, {}, name.ends_with("categories") || name.ends_with("codes"), {}};
  for (const Json& extra : json["extra_inputs"][name].items)
    layout.parts.push_back({extra.key, level, static_cast<size_t>(extra.number())});
  if (layout.parts.empty())
    layout.parts.push_back({name, level, static_cast<size_t>(json["widths"][name].number(width))});
  for (const Json& column : json["vocabularies"][name].items)
    layout.known_codes.push_back(column.integers());
  return layout;
}

// The first exports do not name their energy, but their targets leave one choice or none.
std::string only_energy(const std::vector<Target>& targets) {
  std::vector<std::string> candidates;
  bool differentiated = false;
  for (const Target& target : targets) {
    differentiated |= target.kind == "forces" || target.kind == "stress";
    if (!target.per_atom && target.kind == "regression") candidates.push_back(target.name);
  }
  if (candidates.size() == 1 && (differentiated || candidates[0] == "energy")) return candidates[0];
  return "";
}

}  // namespace

// Exports of one format version may lack the keys that were added after its release.
Manifest::Manifest(const std::string& text) {
  const Json json = Json::parse(text);
  description.format_version = static_cast<int>(json["format_version"].number());
  if (description.format_version > kNewestFormat)
    fail("it has format version ", description.format_version, "; upgrade pyhybrid to read it");
  description.cutoff = json["cutoff"].number();
  description.reach = json["reach"].number(std::numeric_limits<double>::infinity());
  description.elements = json["elements"].integers();
  for (const bool per_atom : {false, true}) {
    for (const auto& name : json[per_atom ? "atom_targets" : "graph_targets"].texts()) {
      description.targets.push_back({name, json["kinds"][name].text, json["units"][name].text,
                                     per_atom, json["classes"][name].texts()});
    }
  }
  const bool names_its_energy = !json["energy"].key.empty();
  description.energy = names_its_energy ? json["energy"].text : only_energy(description.targets);
  description.ev_per_unit = json["ev_per_unit"].number();
  description.has_atom_energies = json["has_atom_energies"].text == "true";

  for (const auto& name : json["inputs"].texts()) {
    for (const Input& field : kFields) {
      if (field.name != name) continue;
      fields.push_back(layout_of(field, json));
      for (const Input& part : fields.back().parts) description.inputs.push_back(part);
    }
  }
  molecules_only = json["molecules_only"].text == "true";
  lacks_hydrogens = json["lacks_hydrogens"].text;

  const Json& package = json["package"];
  torch_version = package["torch_version"].text;
  cpu_capability = package["cpu_capability"].text;
  argument_names = package["arguments"].texts();
  result_names = package["results"].texts();
}

}  // namespace pyhybrid

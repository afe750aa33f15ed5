#include <algorithm>

#include "runtime/batch.h"
#include "runtime/neighbours.h"
#include "runtime/support.h"

namespace pyhybrid {
namespace {

// Removes one of the results of pyhybrid/deploy/evaluation.py that are no targets.
std::vector<double> take(Arrays& results, const char* name) {
  auto entry = results.extract(name);
  return entry ? std::move(entry.mapped()) : std::vector<double>();
}

std::vector<double> target_of_kind(const char* kind, const Arrays& results, const Description& of) {
  const auto found = std::ranges::find(of.targets, kind, &Target::kind);
  return found == of.targets.end() ? std::vector<double>() : results.at(found->name);
}

std::optional<Voigt> scaled(const std::vector<double>& values, double factor) {
  if (values.empty()) return {};
  Voigt voigt;
  for (size_t i = 0; i < voigt.size(); ++i) voigt[i] = values.at(i) * factor;
  return voigt;
}

Result result_of(Arrays results, const Description& description, double volume) {
  Result result;
  if (!description.energy.empty()) result.energy = results.at(description.energy).at(0);
  result.atom_energies = take(results, "@atom_energies");
  std::vector<double> forces = take(results, "@forces"), virial = take(results, "@virial");
  if (description.has_atom_energies) {
    result.virial = scaled(virial, 1);
    if (volume > 0) result.stress = scaled(virial, -1 / volume);
  } else {  // the first exports have only what they were trained on
    forces = target_of_kind("forces", results, description);
    if (volume > 0) result.stress = scaled(target_of_kind("stress", results, description), 1);
  }
  for (size_t i = 0; i < forces.size(); i += 3)
    result.forces.push_back({forces[i], forces[i + 1], forces[i + 2]});
  result.targets = std::move(results);
  return result;
}

}  // namespace

struct Model::Loaded {
  explicit Loaded(const std::string& path)
      : manifest(engine().read_manifest(path)), program(engine().load(path, manifest)) {}

  Manifest manifest;
  std::unique_ptr<Program> program;
};

Model::Model(const std::string& path) {
  try {
    loaded_ = std::make_shared<const Loaded>(path);
  } catch (const Error& error) {
    fail(path, ": ", error.what());
  }
}

const Description& Model::description() const { return loaded_->manifest.description; }

Result Model::predict(const Structure& structure) const {
  Batch batch = batch_of(structure, loaded_->manifest);
  Arrays results = loaded_->program->run(batch);
  // The rim of a domain has cut bonds, and its hydrogens may all lie elsewhere.
  const bool lacks_hydrogens = take(results, "@lacks_hydrogens") == std::vector{1.0};
  if (lacks_hydrogens && !structure.owned) fail(loaded_->manifest.lacks_hydrogens);
  Result result = result_of(std::move(results), description(), volume(structure));
  if (structure.owned) result.targets.clear();
  return result;
}

Result Model::predict(const Graph& graph) const {
  Batch batch = batch_of(graph, loaded_->manifest);
  return result_of(loaded_->program->run(batch), description(), 0);
}

void set_threads(int count) { engine().set_threads(count); }

}  // namespace pyhybrid

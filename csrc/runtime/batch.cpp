#include "runtime/batch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/neighbours.h"
#include "runtime/support.h"

namespace pyhybrid {
namespace {

using Integers = std::vector<int64_t>;
using Reals = std::vector<double>;

// Both directions of each pair, sorted by receiver.
struct Edges {
  Edges(const std::vector<Pair>& pairs, size_t atoms)
      : count(2 * std::ssize(pairs)), index(2 * count), shifts(3 * count), origins(count) {
    std::vector<size_t> next(atoms + 1);
    for (const Pair& pair : pairs) ++next[pair.first + 1], ++next[pair.second + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (size_t origin = 0; origin < pairs.size(); ++origin) {
      const auto add = [&](int sender, int receiver, Vector shift) {
        const size_t edge = next[receiver]++;
        index[edge] = sender, index[count + edge] = receiver, origins[edge] = origin;
        std::ranges::copy(shift, &shifts[3 * edge]);
      };
      const auto [first, second, shift] = pairs[origin];
      add(second, first, shift);
      add(first, second, -1 * shift);
    }
  }

  int64_t count;
  Integers index;
  Reals shifts;
  std::vector<size_t> origins;  // the pair of each edge
};

Reals flat(const auto& vectors) {
  Reals values;
  values.reserve(3 * vectors.size());
  for (const Vector& vector : vectors) values.insert(values.end(), vector.begin(), vector.end());
  return values;
}

// The width of an input that has so many rows.
size_t checked_width(const Input& input, const Arrays& given, size_t rows) {
  const auto found = given.find(input.name);
  if (found == given.end()) fail("the input '", input.name, "' is missing");
  const Reals& values = found->second;
  const size_t width = input.width || !rows ? input.width : values.size() / rows;
  if (values.size() != rows * width)
    fail("the input '", input.name, "' has ", values.size(), " values, not ", rows, " x ", width);
  if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
    fail("the input '", input.name, "' has a value that is not finite");
  return width;
}

Integers checked_codes(const FieldLayout& field, const Reals& values, size_t width) {
  for (size_t i = 0; i < values.size(); ++i) {
    const double code = values[i];
    const bool valid = field.known_codes.empty()
                           ? std::abs(code) <= 128 && code == std::trunc(code)
                           : std::ranges::count(field.known_codes.at(i % width), code) > 0;
    if (!valid) fail(field.name, "[", i % width, "] = ", code, " was not seen in training");
  }
  return {values.begin(), values.end()};
}

Field gathered(const FieldLayout& field, const Arrays& given, size_t atoms, const Edges& edges) {
  const bool of_bonds = field.level == Input::Level::bond;
  const size_t rows = of_bonds ? edges.count : field.level == Input::Level::atom ? atoms : 1;
  std::vector<size_t> widths;
  for (const Input& part : field.parts)
    widths.push_back(checked_width(part, given, of_bonds ? rows / 2 : rows));
  Reals values;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t part = 0; part < widths.size(); ++part) {
      const auto start = given.at(field.parts[part].name).begin() +
                         (of_bonds ? edges.origins[row] : row) * widths[part];
      values.insert(values.end(), start, start + widths[part]);
    }
  }
  const size_t width = std::reduce(widths.begin(), widths.end());
  const Integers shape{static_cast<int64_t>(rows), static_cast<int64_t>(width)};
  if (field.categorical) return {field.name, shape, checked_codes(field, values, width)};
  return {field.name, shape, std::move(values)};
}

void check_atoms(const std::vector<int>& numbers, const Description& description) {
  if (numbers.empty()) fail("there are no atoms");
  for (size_t atom = 0; atom < numbers.size(); ++atom) {
    if (!std::ranges::binary_search(description.elements, numbers[atom]))
      fail("atom ", atom, ": ", element_name(numbers[atom]), " was not seen in training");
  }
}

// What structures and graphs have in common.
Batch common_fields(const std::vector<int>& numbers, Edges& edges, const Arrays& inputs,
                    const Manifest& manifest) {
  for (const auto& input : inputs) {
    if (!std::ranges::count(manifest.description.inputs, input.first, &Input::name))
      fail("the model has no input '", input.first, "'");
  }
  const int64_t atoms = std::ssize(numbers);
  Batch batch;
  batch.push_back({"ptr", {2}, Integers{0, atoms}});
  batch.push_back({"edge_index", {2, edges.count}, std::move(edges.index)});
  batch.push_back({"numbers", {atoms}, Integers(numbers.begin(), numbers.end())});
  for (const FieldLayout& field : manifest.fields)
    batch.push_back(gathered(field, inputs, atoms, edges));
  return batch;
}

Reals ownership(const Structure& structure, const Description& description) {
  const size_t atoms = structure.numbers.size(), owned = structure.owned.value_or(atoms);
  if (owned > atoms) fail(owned, " atoms are owned, but there are only ", atoms);
  if (structure.owned && !description.has_atom_energies)
    fail("only a model with energies per atom can be split into domains");
  if (structure.owned && !std::isfinite(description.reach))
    fail("a model with attention or encodings of the whole graph cannot be split into domains");
  Reals weights(owned, 1.0);
  weights.resize(atoms);
  return weights;
}

}  // namespace

Batch batch_of(const Structure& structure, const Manifest& manifest) {
  const Description& description = manifest.description;
  const int64_t atoms = std::ssize(structure.numbers);
  if (description.cutoff == 0) fail("the model was trained without coordinates; give it a Graph");
  check_atoms(structure.numbers, description);
  if (std::ssize(structure.positions) != atoms)
    fail("there are ", atoms, " atoms and ", structure.positions.size(), " positions");
  Edges edges(pairs_within(structure, description.cutoff), atoms);
  if (manifest.molecules_only && std::ranges::any_of(edges.shifts, [](double x) { return x != 0; }))
    fail("the input is periodic, and the encoders were trained on molecules");

  const double size = volume(structure);
  Batch batch = common_fields(structure.numbers, edges, structure.inputs, manifest);
  batch.push_back({"positions", {atoms, 3}, flat(structure.positions)});
  batch.push_back({"shifts", {edges.count, 3}, std::move(edges.shifts)});
  batch.push_back({"cell", {1, 3, 3}, flat(structure.cell)});
  batch.push_back({"owned", {atoms}, ownership(structure, description)});
  batch.push_back({"inverse_volume", {1}, Reals{size > 0 ? 1 / size : 0}});
  // The mere presence of this field asks TorchScript to check for missing hydrogens.
  if (!std::ranges::count(structure.numbers, 1))
    batch.push_back({"without_hydrogen", {0}, Reals{}});
  return batch;
}

Batch batch_of(const Graph& graph, const Manifest& manifest) {
  const int atoms = std::ssize(graph.numbers);
  if (manifest.description.cutoff > 0)
    fail("the model was trained on coordinates; give it a Structure");
  check_atoms(graph.numbers, manifest.description);
  std::vector<Pair> pairs;
  std::vector<std::pair<int, int>> sorted;
  for (const auto [first, second] : graph.bonds) {
    if (std::min(first, second) < 0 || std::max(first, second) >= atoms || first == second)
      fail("the bond ", first, ", ", second, " does not join two of the ", atoms, " atoms");
    pairs.push_back({first, second});
    sorted.push_back(std::minmax(first, second));
  }
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    fail("the bond ", twice->first, ", ", twice->second, " is listed twice");
  Edges edges(pairs, atoms);
  return common_fields(graph.numbers, edges, graph.inputs, manifest);
}

}  // namespace pyhybrid

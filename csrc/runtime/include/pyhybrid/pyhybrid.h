// Runs an exported pyhybrid model. It needs C++17, and neither Python nor torch's headers.
//
//   const pyhybrid::Model model("model.pt");
//   pyhybrid::Structure water;
//   water.numbers = {8, 1, 1};
//   water.positions = {{0, 0, 0}, {0.96, 0, 0}, {-0.24, 0.93, 0}};
//   const pyhybrid::Result result = model.predict(water);
//
// Lengths are in Å, and energies in the unit of the model's labels. Atoms are numbered from 0.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pyhybrid {

// What every function here throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Vector = std::array<double, 3>;
using Voigt = std::array<double, 6>;  // xx, yy, zz, yz, xz, xy

// Values by name, a row after another: one row, or one per atom or per bond.
using Arrays = std::map<std::string, std::vector<double>>;

// Two neighbours. The vector between them is positions[second] + shift - positions[first].
struct Pair {
  int first, second;
  Vector shift{};
};

// The input of a model that was trained on coordinates.
struct Structure {
  std::vector<int> numbers;  // atomic numbers
  std::vector<Vector> positions;
  // The lattice vectors. One that is zero does not repeat, so a molecule leaves all three.
  std::array<Vector, 3> cell{};
  // Your own list, which spares a search. It must hold every pair within the cutoff, periodic
  // images included, in one direction or both and in any order. Farther pairs are dropped.
  std::optional<std::vector<Pair>> neighbours;
  // For one domain of a larger system: only the first `owned` atoms count towards the energy,
  // and the rest are their surroundings, out to `Description::reach`. Those get forces too, which
  // you must add to their owners'. `Result::targets` stays empty.
  std::optional<size_t> owned;
  Arrays inputs;  // those of `Description::inputs`
};

// The input of a model that was trained on SMILES or on plain graphs.
struct Graph {
  std::vector<int> numbers;               // atomic numbers, or 0 for a node that is no atom
  std::vector<std::array<int, 2>> bonds;  // each once
  Arrays inputs;                          // those of `Description::inputs`
};

struct Result {
  // Classes come as probabilities. A committee adds NAME_spread, NAME_lower and NAME_upper.
  Arrays targets;
  // These are empty where the model has none.
  std::optional<double> energy;
  std::vector<double> atom_energies;
  std::vector<Vector> forces;
  std::optional<Voigt> virial;  // -dE/dε
  std::optional<Voigt> stress;  // dE/dε over the volume; it needs three lattice vectors
};

struct Target {
  std::string name, kind;
  std::string unit;  // empty if it is not known
  bool per_atom;
  std::vector<std::string> classes;
};

// Something that a model needs besides atoms, positions and bonds.
struct Input {
  enum class Level { graph, atom, bond };
  std::string name;
  Level level;
  size_t width;  // of a row; 0 if the export does not say
};

struct Description {
  int format_version;
  double cutoff;  // 0 for a model of graphs
  // How far away an atom can be and still change another's energy. It is infinite with attention
  // or encodings of the whole graph.
  double reach;
  std::vector<int> elements;
  std::vector<Target> targets;
  std::vector<Input> inputs;
  std::string energy;      // the name of that target, or empty
  double ev_per_unit;      // the unit of that target in eV, or 0 if it is not known
  bool has_atom_energies;  // and with them forces and the virial
};

// Copies share the loaded model, and any number of threads may call it at once.
class Model {
 public:
  // A file from `pyhybrid export`, .pt or .pt2. It is a program: load only one that you trust.
  explicit Model(const std::string& path);

  const Description& description() const;
  Result predict(const Structure& structure) const;
  Result predict(const Graph& graph) const;

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

// How many threads one call may use. By default it is OMP_NUM_THREADS, or else all cores.
void set_threads(int count);

// 14 for "Si".
int atomic_number(const std::string& symbol);

}  // namespace pyhybrid
#pragma GCC visibility pop

// driver MODEL [CALLS] < systems
//
// A system is lines of a name and numbers, and then an empty line. Prints a line of JSON for the
// model and one for each system. With CALLS, two threads then go round the systems that often in
// all, and a last line has how many results differed, and by how many bytes the process grew.

#include <pyhybrid/pyhybrid.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>
#include <thread>

using namespace pyhybrid;
using Numbers = std::vector<double>;

Numbers take(Arrays& system, const char* name) {
  auto entry = system.extract(name);
  return entry ? entry.mapped() : Numbers();
}

Result predict(const Model& model, Arrays system) {
  const Numbers numbers = take(system, "numbers");
  if (system.count("bonds")) {
    Graph graph{{numbers.begin(), numbers.end()}, {}, {}};
    const Numbers ends = take(system, "bonds");
    for (size_t i = 0; i < ends.size(); i += 2)
      graph.bonds.push_back({int(ends[i]), int(ends[i + 1])});
    graph.inputs = system;
    return model.predict(graph);
  }
  Structure structure;
  structure.numbers.assign(numbers.begin(), numbers.end());
  const Numbers x = take(system, "positions"), cell = take(system, "cell");
  for (size_t i = 0; i < x.size(); i += 3)
    structure.positions.push_back({x[i], x[i + 1], x[i + 2]});
  for (size_t i = 0; i < cell.size(); ++i) structure.cell[i / 3][i % 3] = cell[i];
  if (system.count("neighbours")) structure.neighbours.emplace();
  const Numbers p = take(system, "neighbours");
  for (size_t i = 0; i < p.size(); i += 5)
    structure.neighbours->push_back({int(p[i]), int(p[i + 1]), {p[i + 2], p[i + 3], p[i + 4]}});
  for (const double owned : take(system, "owned")) structure.owned = owned;
  structure.inputs = system;
  return model.predict(structure);
}

void print(Result result) {
  Arrays& arrays = result.targets;
  if (result.energy) arrays["@energy"] = {*result.energy};
  if (result.stress) arrays["@stress"] = {result.stress->begin(), result.stress->end()};
  if (result.virial) arrays["@virial"] = {result.virial->begin(), result.virial->end()};
  for (const double energy : result.atom_energies) arrays["@atom_energies"].push_back(energy);
  for (const Vector& force : result.forces) {
    for (const double x : force) arrays["@forces"].push_back(x);
  }
  const char* opening = "{";
  for (const auto& [name, values] : arrays) {
    std::cout << opening << std::quoted(name) << ": [";
    for (size_t i = 0; i < values.size(); ++i) std::cout << (i ? ", " : "") << values[i];
    opening = "], ";
  }
  std::cout << "]}\n";
}

void print(const Description& about) {
  std::cout << "{\"format_version\": " << about.format_version << ", \"cutoff\": " << about.cutoff
            << ", \"reach\": " << (std::isinf(about.reach) ? -1 : about.reach)
            << ", \"ev_per_unit\": " << about.ev_per_unit << ", \"elements\": [";
  for (size_t i = 0; i < about.elements.size(); ++i)
    std::cout << (i ? ", " : "") << about.elements[i];
  for (const Target& target : about.targets)
    std::cout << "], " << std::quoted(target.name) << ": [" << std::quoted(target.unit);
  std::cout << "]}\n";
}

void print(const Error& error) {
  std::cout << "{\"error\": " << std::quoted(error.what()) << "}\n";
}

long resident_bytes() {
  long size, resident;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

void repeat(const Model& model, const std::vector<Arrays>& systems, int calls) {
  std::vector<Result> expected;
  for (const Arrays& system : systems) expected.push_back(predict(model, system));
  std::atomic<int> next = 0, different = 0;
  long warm = 0, last = 0;
  const auto work = [&] {
    for (int call; (call = next++) < calls;) {
      const size_t which = call % systems.size();
      different += predict(model, systems[which]).targets != expected[which].targets;
      if (call == calls / 20) warm = resident_bytes();
      if (call == calls - 1) last = resident_bytes();
    }
  };
  std::thread first(work), second(work);
  first.join(), second.join();
  std::cout << "{\"different\": " << different << ", \"growth\": " << last - warm << "}\n";
}

int main(int argc, char** argv) try {
  std::cout.precision(17);
  const Model model(argv[1]);
  set_threads(1);
  print(model.description());
  std::vector<Arrays> systems;
  Arrays system;
  for (std::string line, word; std::getline(std::cin, line);) {
    if (std::istringstream words(line); words >> word) {
      for (Numbers& values = system[word]; words >> word;) values.push_back(std::stod(word));
      continue;
    }
    try {
      print(predict(model, systems.emplace_back(std::move(system))));
    } catch (const Error& error) {
      print(error);
    }
    system.clear();
  }
  if (argc > 2) repeat(model, systems, std::stoi(argv[2]));
} catch (const Error& error) {
  print(error);
}

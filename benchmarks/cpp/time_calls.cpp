// time_calls ROUNDS CALLS BASELINE EXPORT... < structure
//
// Prints the median processor seconds of an energy-and-force call on one thread: for the baseline
// with and without TorchScript's optimiser, and then for each export. The structure is the cell's
// nine numbers, and then each atom's number and position.

#include <ATen/ops/from_blob.h>
#include <pyhybrid/pyhybrid.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <ctime>
#include <iostream>

pyhybrid::Structure read_structure() {
  pyhybrid::Structure structure;
  for (auto& [x, y, z] : structure.cell) std::cin >> x >> y >> z;
  int number;
  for (double x, y, z; std::cin >> number >> x >> y >> z;) {
    structure.numbers.push_back(number);
    structure.positions.push_back({x, y, z});
  }
  return structure;
}

at::Tensor view_of(std::vector<pyhybrid::Vector>& vectors) {
  return at::from_blob(vectors.data(), {std::ssize(vectors), 3}, at::kDouble);
}

void check_agreement(pyhybrid::Result ours, const c10::IValue& baseline) {
  const auto& theirs = baseline.toTupleRef().elements();
  const double energy = theirs[0].toTensor().item<double>();
  if (std::abs(*ours.energy - energy) > 1e-5 * ours.forces.size() ||
      !view_of(ours.forces).allclose(theirs[1].toTensor(), 0, 1e-4))
    throw std::runtime_error("the baseline gives other numbers");
}

int main(int argc, char** argv) {
  const int rounds = std::stoi(argv[1]), calls = std::stoi(argv[2]);
  pyhybrid::set_threads(1);
  pyhybrid::Structure structure = read_structure();
  const at::Tensor positions = view_of(structure.positions);

  std::vector<std::function<void()>> rivals;
  c10::IValue baseline;
  for (const bool optimise : {true, false}) {
    rivals.push_back([&, optimise, module = torch::jit::load(argv[3])]() mutable {
      const torch::jit::GraphOptimizerEnabledGuard guard(optimise);
      baseline = module.forward({positions});
    });
  }
  for (int i = 0; i < 3; ++i) rivals[0]();  // the optimiser learns from the first calls
  for (int i = 4; i < argc; ++i) {
    const pyhybrid::Model model(argv[i]);
    check_agreement(model.predict(structure), baseline);
    rivals.push_back([&, model] { model.predict(structure); });
  }

  std::vector<std::vector<double>> seconds(rivals.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t rival = 0; rival < rivals.size(); ++rival) {
      const std::clock_t start = std::clock();
      for (int call = 0; call < calls; ++call) rivals[rival]();
      seconds[rival].push_back(double(std::clock() - start) / CLOCKS_PER_SEC / calls);
    }
  }
  for (auto& samples : seconds) {
    std::ranges::sort(samples);
    std::cout << samples[rounds / 2] << '\n';
  }
}

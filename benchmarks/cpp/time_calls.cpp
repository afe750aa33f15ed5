// time_calls ROUNDS CALLS THREADS BASELINE EXPORT... < structure
//
// Prints the median seconds of an energy-and-force call, and the bytes that it adds at its peak:
// for the baseline with and without TorchScript's optimiser, and then for each export. The
// structure is the cell's nine numbers, and then each atom's number and position.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <malloc.h>
#include <pyhybrid/pyhybrid.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <chrono>
#include <fstream>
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

double status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> kilobytes;
  }
  return 1024 * kilobytes;
}

double peak_memory(const std::function<void()>& call) {
  torch::jit::Stack none;
  c10::Dispatcher::singleton().findSchemaOrThrow("pyhybrid::release_memory", "").callBoxed(none);
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
  const double before = status_bytes("VmRSS:");
  call();
  return status_bytes("VmHWM:") - before;
}

int main(int argc, char** argv) {
  const int rounds = std::stoi(argv[1]), calls = std::stoi(argv[2]);
  pyhybrid::set_threads(std::stoi(argv[3]));
  pyhybrid::Structure structure = read_structure();
  const at::Tensor positions = view_of(structure.positions);

  std::vector<std::function<void()>> rivals;
  c10::IValue baseline;
  for (const bool optimise : {true, false}) {
    rivals.push_back([&, optimise, module = torch::jit::load(argv[4])]() mutable {
      const torch::jit::GraphOptimizerEnabledGuard guard(optimise);
      baseline = module.forward({positions});
    });
  }
  for (int i = 0; i < 3; ++i) rivals[0]();  // the optimiser learns from the first calls
  for (int i = 5; i < argc; ++i) {
    const pyhybrid::Model model(argv[i]);
    check_agreement(model.predict(structure), baseline);
    rivals.push_back([&, model] { model.predict(structure); });
  }

  std::vector<std::vector<double>> seconds(rivals.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t rival = 0; rival < rivals.size(); ++rival) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < calls; ++call) rivals[rival]();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      seconds[rival].push_back(taken.count() / calls);
    }
  }
  for (size_t rival = 0; rival < rivals.size(); ++rival) {
    std::ranges::sort(seconds[rival]);
    std::cout << seconds[rival][rounds / 2] << ' ' << peak_memory(rivals[rival]) << '\n';
  }
}

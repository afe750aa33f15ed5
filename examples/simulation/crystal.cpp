// The energy and a force of a diamond lattice with one atom displaced: crystal model.pt Si

#include <pyhybrid/pyhybrid.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw pyhybrid::Error("usage: crystal MODEL ELEMENT");
  const pyhybrid::Model model(argv[1]);
  pyhybrid::Structure crystal;
  crystal.numbers.assign(2, pyhybrid::atomic_number(argv[2]));
  crystal.positions = {{0, 0, 0}, {1.46, 1.36, 1.36}};
  crystal.cell = {{{0, 2.72, 2.72}, {2.72, 0, 2.72}, {2.72, 2.72, 0}}};
  const pyhybrid::Result result = model.predict(crystal);
  if (result.forces.empty()) throw pyhybrid::Error("the model has no forces");
  std::cout << "energy " << result.energy.value() << "\nforce " << result.forces[1][0] << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

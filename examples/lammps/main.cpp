// LAMMPS's own program with the pair style added, for builds that cannot load plugins.

#include "force.h"
#include "input.h"
#include "lammps.h"
#include "pair_pyhybrid.h"

int main(int argc, char** argv) {
  using namespace LAMMPS_NS;
  MPI_Init(&argc, &argv);
  try {
    LAMMPS lammps(argc, argv, MPI_COMM_WORLD);
    (*lammps.force->pair_map)["pyhybrid"] = [](LAMMPS* of) -> Pair* {
      return new PairPyhybrid(of);
    };
    lammps.input->file();
  } catch (const std::exception&) {  // LAMMPS has printed it
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}

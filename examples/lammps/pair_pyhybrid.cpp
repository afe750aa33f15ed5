// On one rank the model sees the whole cell, with LAMMPS's pairs folded back from ghost atoms onto
// their owners. On several, it sees a rank's atoms and all ghosts within its reach.

#include "pair_pyhybrid.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "atom.h"
#include "comm.h"
#include "error.h"
#include "force.h"
#include "memory.h"
#include "neigh_list.h"
#include "neighbor.h"
#include "update.h"

namespace LAMMPS_NS {

PairPyhybrid::PairPyhybrid(LAMMPS* lammps) : Pair(lammps) {
  single_enable = restartinfo = 0;
  one_coeff = manybody_flag = no_virial_fdotr_compute = 1;
  centroidstressflag = CENTROID_NOTAVAIL;
}

PairPyhybrid::~PairPyhybrid() {
  if (!allocated) return;
  memory->destroy(setflag);
  memory->destroy(cutsq);
}

void PairPyhybrid::require(bool condition, const std::string& need) const {
  if (!condition) error->all(FLERR, "Pair style pyhybrid " + need);
}

void PairPyhybrid::settings(int count, char**) { require(count == 0, "takes no arguments"); }

void PairPyhybrid::coeff(int count, char** words) {
  const int types = atom->ntypes;
  require(count == 3 + types && words[0] + std::string(words[1]) == "**",
          "needs: pair_coeff * * FILE and an element for each of the " + std::to_string(types) +
              " atom types");
  try {
    load(words[2], {words + 3, words + count});
  } catch (const pyhybrid::Error& failure) {
    error->one(FLERR, "Pair style pyhybrid: " + std::string(failure.what()));
  }
  if (!allocated) {
    memory->create(setflag, types + 1, types + 1, "pair:setflag");
    memory->create(cutsq, types + 1, types + 1, "pair:cutsq");
    allocated = 1;
  }
  for (int i = 1; i <= types; ++i) std::fill_n(setflag[i], types + 1, 1);
}

void PairPyhybrid::load(const std::string& path, const std::vector<std::string>& symbols) {
  const pyhybrid::Description& about = model_.emplace(path).description();
  pyhybrid::set_threads(comm->nthreads);
  require(about.has_atom_energies,
          "needs a model that was trained on forces or stress, and exported after release 0.1.0");
  require(about.inputs.empty(), "cannot give the model its extra inputs");
  number_of_type_ = {0};
  for (const std::string& symbol : symbols) {
    require(symbol != "NULL", "needs an element for every atom type");
    number_of_type_.push_back(pyhybrid::atomic_number(symbol));
    require(std::count(about.elements.begin(), about.elements.end(), number_of_type_.back()),
            "has a model that never saw " + symbol + " in training");
  }
}

double PairPyhybrid::energy_factor() const {
  const double ev_per_unit = model_->description().ev_per_unit;
  require(ev_per_unit > 0, "does not know the unit of the model's energy");
  const std::string units = update->unit_style;
  require(units == "metal" || units == "real", "needs units metal or real");
  constexpr double kKcalPerMolPerEv = 96.4853321233 / 4.184;
  return ev_per_unit * (units == "real" ? kKcalPerMolPerEv : 1);
}

void PairPyhybrid::init_style() {
  require(model_.has_value(), "needs a pair_coeff command");
  energy_factor_ = energy_factor();
  require(atom->tag_enable, "needs atom IDs");
  require(
      !neighbor->nex_type && !neighbor->nex_group && !neighbor->nex_mol && !neighbor->includegroup,
      "needs every neighbour; remove neigh_modify exclude and include");
  for (int bonds = 1; atom->molecular && bonds <= 3; ++bonds) {
    require(force->special_lj[bonds] != 0 || force->special_coul[bonds] != 0,
            "needs bonded neighbours too; use special_bonds lj/coul 1 1 1");
  }
  if (comm->nprocs > 1) prepare_domains();
  Pair::init_style();  // asks for a half list
}

void PairPyhybrid::prepare_domains() {
  const double reach = model_->description().reach;
  require(std::isfinite(reach),
          "cannot split a model with global attention or encodings of the whole graph over MPI "
          "domains; use one rank, with OMP_NUM_THREADS threads");
  require(force->newton_pair, "needs newton on, with several ranks");
  require(comm->mode == Comm::SINGLE, "needs comm_modify mode single, with several ranks");
  comm->cutghostuser = std::max(comm->cutghostuser, reach + neighbor->skin);
}

double PairPyhybrid::init_one(int, int) { return model_->description().cutoff; }

void PairPyhybrid::compute(int eflag, int vflag) {
  ev_init(eflag, vflag);
  require(!vflag_atom, "has no stress per atom");
  if (atom->nlocal == 0) return;
  try {
    tally(model_->predict(local_structure()));
  } catch (const pyhybrid::Error& failure) {
    error->one(FLERR, "Pair style pyhybrid: " + std::string(failure.what()));
  }
}

pyhybrid::Structure PairPyhybrid::local_structure() const {
  const bool split = comm->nprocs > 1;
  pyhybrid::Structure structure;
  for (int i = 0; i < atom->nlocal + (split ? atom->nghost : 0); ++i) {
    structure.numbers.push_back(number_of_type_[atom->type[i]]);
    structure.positions.push_back({atom->x[i][0], atom->x[i][1], atom->x[i][2]});
  }
  // The half list has no pairs of two ghosts, so a domain's are left to the model's own search.
  if (split) {
    structure.owned = atom->nlocal;
  } else {
    structure.neighbours = folded_pairs();
  }
  return structure;
}

std::vector<pyhybrid::Pair> PairPyhybrid::folded_pairs() const {
  std::unordered_map<tagint, int> owner_of_tag;
  for (int i = 0; i < atom->nlocal; ++i) owner_of_tag[atom->tag[i]] = i;
  std::vector<pyhybrid::Pair> pairs;
  for (int row = 0; row < list->inum; ++row) {
    const int i = list->ilist[row];
    for (int column = 0; column < list->numneigh[i]; ++column) {
      const int j = list->firstneigh[i][column] & NEIGHMASK;
      const int owner = j < atom->nlocal ? j : owner_of_tag.at(atom->tag[j]);
      const double *image = atom->x[j], *home = atom->x[owner];
      pairs.push_back({i, owner, {image[0] - home[0], image[1] - home[1], image[2] - home[2]}});
    }
  }
  return pairs;
}

void PairPyhybrid::tally(const pyhybrid::Result& result) {
  for (size_t i = 0; i < result.forces.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis)
      atom->f[i][axis] += energy_factor_ * result.forces[i][axis];
    if (eflag_atom) eatom[i] += energy_factor_ * result.atom_energies[i];
  }
  if (eflag_global) eng_vdwl += energy_factor_ * *result.energy;
  constexpr int kVoigtPlace[] = {0, 1, 2, 5, 4, 3};  // LAMMPS has xy, xz, yz last
  for (int i = 0; vflag_global && i < 6; ++i)
    virial[i] += energy_factor_ * (*result.virial)[kVoigtPlace[i]];
}

}  // namespace LAMMPS_NS

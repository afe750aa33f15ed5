// A LAMMPS pair style for an exported model of energies and forces:
//
//   pair_style pyhybrid
//   pair_coeff * * model.pt Si O      # the element of each atom type

#ifdef PAIR_CLASS
// clang-format off
PairStyle(pyhybrid,PairPyhybrid);
// clang-format on
#else

#ifndef LMP_PAIR_PYHYBRID_H
#define LMP_PAIR_PYHYBRID_H

#include <pyhybrid/pyhybrid.h>

#include "pair.h"

namespace LAMMPS_NS {

class PairPyhybrid : public Pair {
 public:
  explicit PairPyhybrid(LAMMPS* lammps);
  ~PairPyhybrid() override;

  void settings(int count, char** words) override;
  void coeff(int count, char** words) override;
  void init_style() override;
  double init_one(int, int) override;
  void compute(int eflag, int vflag) override;

 private:
  void load(const std::string& path, const std::vector<std::string>& symbols);
  double energy_factor() const;
  void prepare_domains();
  pyhybrid::Structure local_structure() const;
  std::vector<pyhybrid::Pair> folded_pairs() const;
  void tally(const pyhybrid::Result& result);
  void require(bool condition, const std::string& need) const;

  std::optional<pyhybrid::Model> model_;
  std::vector<int> number_of_type_;
  double energy_factor_ = 1;  // from the model's unit to LAMMPS's
};

}  // namespace LAMMPS_NS

#endif
#endif

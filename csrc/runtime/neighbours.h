// The pairs of a structure that lie within a cutoff, each once.
#pragma once

#include "pyhybrid/pyhybrid.h"

namespace pyhybrid {

// From the structure's own list if it has one. Refuses coordinates and cells that make no sense.
std::vector<Pair> pairs_within(const Structure& structure, double cutoff);

// Zero unless there are three lattice vectors.
double volume(const Structure& structure);

}  // namespace pyhybrid

#include "runtime/neighbours.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "runtime/support.h"

namespace pyhybrid {
namespace {

// As in pyhybrid/data/structures.py.
constexpr double kCoincident = 0.01, kFarthest = 1e6, kLeastVolume = 0.1;
constexpr double kMostImages = 1e5;  // of one atom; a cube of 2 Å with a cutoff of 10 Å has 1,728

using Cell = std::array<Vector, 3>;
using Bin = std::array<int, 3>;

double norm(Vector a) { return std::sqrt(dot(a, a)); }
bool repeats(Vector axis) { return axis != Vector{}; }
Vector combine(Vector n, const Cell& cell) {
  return n[0] * cell[0] + n[1] * cell[1] + n[2] * cell[2];
}

void check_coordinates(std::span<const Vector> vectors, const char* what) {
  for (size_t i = 0; i < vectors.size(); ++i) {
    for (const double x : vectors[i]) {
      if (!(std::abs(x) < kFarthest)) fail(what, " ", i, " has the coordinate ", x);
    }
  }
}

// The product with row a is a position's fraction of lattice vector a; zero if that does not
// repeat.
Cell dual_vectors(const Cell& cell) {
  Cell gram, duals{};
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b < 3; ++b)
      gram[a][b] = a == b && !repeats(cell[a]) ? 1 : dot(cell[a], cell[b]);
  }
  const double determinant = dot(gram[0], cross(gram[1], gram[2]));
  if (determinant < kCoincident * kCoincident) fail("the cell is periodic, but has zero volume");
  for (int a = 0; a < 3; ++a) {
    if (repeats(cell[a]))
      duals[a] = 1 / determinant * combine(cross(gram[(a + 1) % 3], gram[(a + 2) % 3]), cell);
  }
  return duals;
}

struct Image {
  Bin bin;
  int atom;
  bool home;     // whether it lies in the cell itself
  Vector steps;  // lattice vectors from the atom's given position
  Vector position;
};

// The atoms, moved into the cell, and their images around it, sorted by bin.
std::vector<Image> images_of(const Structure& structure, double cutoff) {
  const Cell duals = dual_vectors(structure.cell);
  const Vector margin = cutoff * Vector{norm(duals[0]), norm(duals[1]), norm(duals[2])};
  if ((2 * margin[0] + 2) * (2 * margin[1] + 2) * (2 * margin[2] + 2) > kMostImages)
    fail("the cell is too thin or too skewed for a cutoff of ", cutoff, " Å");
  const double bin_size = std::max(cutoff, 1.0);
  std::vector<Image> images;
  for (int atom = 0; atom < std::ssize(structure.positions); ++atom) {
    const Vector given = structure.positions[atom];
    Vector home{}, first{}, last{}, n;
    for (int a = 0; a < 3; ++a) {
      if (!repeats(structure.cell[a])) continue;
      const double fraction = dot(given, duals[a]);
      home[a] = -std::floor(fraction);
      first[a] = std::ceil(-margin[a] - fraction);
      last[a] = std::floor(1 + margin[a] - fraction);
    }
    for (n[0] = first[0]; n[0] <= last[0]; ++n[0]) {
      for (n[1] = first[1]; n[1] <= last[1]; ++n[1]) {
        for (n[2] = first[2]; n[2] <= last[2]; ++n[2]) {
          const Vector position = given + combine(n, structure.cell);
          Bin bin;
          for (int a = 0; a < 3; ++a) bin[a] = static_cast<int>(std::floor(position[a] / bin_size));
          images.push_back({bin, atom, n == home, n, position});
        }
      }
    }
  }
  std::ranges::stable_sort(images, {}, &Image::bin);
  return images;
}

// Bins are looked up by bisection, so empty space costs nothing.
std::vector<Pair> search(const Structure& structure, double cutoff) {
  const std::vector<Image> images = images_of(structure, cutoff);
  std::vector<Pair> pairs;
  std::array<std::span<const Image>, 9> columns;  // each of three bins along z
  std::optional<Bin> middle;
  for (const Image& image : images) {
    if (!image.home) continue;
    if (std::exchange(middle, image.bin) != image.bin) {
      for (int i = 0; i < 9; ++i) {
        const int x = image.bin[0] + i / 3 - 1, y = image.bin[1] + i % 3 - 1, z = image.bin[2];
        columns[i] = {std::ranges::lower_bound(images, Bin{x, y, z - 1}, {}, &Image::bin),
                      std::ranges::upper_bound(images, Bin{x, y, z + 1}, {}, &Image::bin)};
      }
    }
    for (const auto column : columns) {
      for (const Image& other : column) {
        const Vector between = other.position - image.position;
        if (dot(between, between) >= cutoff * cutoff) continue;
        if (image.atom < other.atom || (image.atom == other.atom && image.steps < other.steps))
          pairs.push_back(
              {image.atom, other.atom, combine(other.steps - image.steps, structure.cell)});
      }
    }
  }
  return pairs;
}

Vector between(const Structure& structure, const Pair& pair) {
  return structure.positions[pair.second] + pair.shift - structure.positions[pair.first];
}

bool coincide(Vector a, Vector b) { return dot(a - b, a - b) < kCoincident * kCoincident; }

// A user's list without far pairs, repeats, second directions and an atom's pair with itself.
std::vector<Pair> tidied(const Structure& structure, double cutoff) {
  const int atoms = std::ssize(structure.positions);
  std::vector<Pair> pairs;
  for (const Pair& pair : *structure.neighbours) {
    const auto [first, second, shift] = pair;
    if (std::min(first, second) < 0 || std::max(first, second) >= atoms)
      fail("the neighbour list has the pair ", first, ", ", second, ", but there are ", atoms,
           " atoms");
    const Vector vector = between(structure, pair);
    if (!std::isfinite(dot(vector, vector)))
      fail("the shift of the pair ", first, ", ", second, " is not finite");
    if (dot(vector, vector) >= cutoff * cutoff || (first == second && coincide(shift, {})))
      continue;
    pairs.push_back(first <= second ? pair : Pair{second, first, -1 * shift});
  }
  const auto key = [](const Pair& pair) { return int64_t{pair.first} << 32 | pair.second; };
  std::ranges::sort(pairs, {}, key);
  auto end = pairs.begin(), alike = end;  // of those kept, and of their last run of one key
  for (const Pair pair : pairs) {
    if (alike != end && key(*alike) != key(pair)) alike = end;
    const auto same = [&](const Pair& kept) {
      return coincide(kept.shift, pair.shift) ||
             (pair.first == pair.second && coincide(kept.shift, -1 * pair.shift));
    };
    if (std::none_of(alike, end, same)) *end++ = pair;
  }
  pairs.erase(end, pairs.end());
  return pairs;
}

}  // namespace

double volume(const Structure& structure) {
  return std::abs(dot(structure.cell[0], cross(structure.cell[1], structure.cell[2])));
}

std::vector<Pair> pairs_within(const Structure& structure, double cutoff) {
  check_coordinates(structure.positions, "atom");
  check_coordinates(structure.cell, "lattice vector");
  const double per_atom = volume(structure) / structure.positions.size();
  if (std::ranges::all_of(structure.cell, repeats) && per_atom < kLeastVolume)
    fail("the cell has only ", per_atom, " Å³ per atom; is it in Å?");
  auto pairs = structure.neighbours ? tidied(structure, cutoff) : search(structure, cutoff);
  for (const Pair& pair : pairs) {
    if (coincide(between(structure, pair), {}))
      fail("atoms ", pair.first, " and ", pair.second, " are at the same place");
  }
  return pairs;
}

}  // namespace pyhybrid

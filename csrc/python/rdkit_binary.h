// Reads the atoms and bonds of a molecule from RDKit's `Mol.ToBinary()`, in place of a call from
// Python per atom and property.
//
// RDKit does not document this layout. So whatever is not plainly known is declined, and
// pyhybrid/data/rdkit_tables.py checks the rest against RDKit's getters before relying on it.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

namespace pyhybrid::rdkit {

namespace py = pybind11;
using Table = py::array_t<int32_t, py::array::c_style>;

// The columns of the two tables. The last of each is left at zero, for the CIP label.
struct Atom {
  int32_t number, formal_charge, hydrogens, radical_electrons, hybridisation, aromatic, in_ring;
  int32_t chirality;
};
struct Bond {
  int32_t begin, end, type, conjugated, stereo;
};

constexpr uint32_t kMagic = 0xdeadbeef, kMajorVersion = 16;
constexpr uint32_t kMostParts = 255;  // Larger molecules have wider indices.
constexpr int kAtomsTag = 1, kBondsTag = 11, kSymmetricRingsTag = 66;
constexpr int kSp3 = 4, kSingle = 1, kDouble = 2;  // The first two are not written.

// Little-endian values. After a failed `expect`, or past the end, it is no longer `good`.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}
  bool good() const { return good_; }
  void expect(bool condition) { good_ = good_ && condition; }

  int byte() {
    expect(!rest_.empty());
    if (!good_) return 0;
    const auto value = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return value;
  }

  uint32_t word() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 8) value |= static_cast<uint32_t>(byte()) << shift;
    return value;
  }

  int index(int count) {
    const int value = byte();
    expect(value < count);
    return good_ ? value : 0;
  }

 private:
  std::string_view rest_;
  bool good_ = true;
};

// Returns whether it has a chiral tag.
inline bool read_atom(Cursor& in, Atom& atom) {
  constexpr int kAromatic = 1 << 6, kNoImplicitHydrogens = 1 << 5;
  const int number = in.byte(), flags = in.byte();
  const uint32_t written = in.word();
  // Other flags announce queries, map numbers, dummy labels and residues.
  in.expect(number > 0 && !(flags & ~(kAromatic | kNoImplicitHydrogens)) && !(written & ~0x1feu));
  const auto optional = [&](int bit, int absent = 0) {
    return written >> bit & 1 ? in.byte() : absent;
  };
  atom = {};
  atom.number = number;
  atom.aromatic = (flags & kAromatic) != 0;
  atom.formal_charge = static_cast<int8_t>(optional(1));
  const bool marked = optional(2);
  atom.hybridisation = optional(3, kSp3);
  atom.hydrogens = optional(4);
  optional(5);  // explicit valence
  const int implicit_hydrogens = optional(6);
  if (!(flags & kNoImplicitHydrogens)) atom.hydrogens += implicit_hydrogens;
  atom.radical_electrons = optional(7);
  if (written >> 8) in.word();  // isotope
  return marked;
}

// Returns whether it is a double bond with stereochemistry.
inline bool read_bond(Cursor& in, Bond& bond, int atom_count) {
  constexpr int kAromatic = 1 << 6, kConjugated = 1 << 5, kTyped = 1 << 3, kDirected = 1 << 2,
                kStereo = 1 << 1;
  bond = {};
  bond.begin = in.index(atom_count);
  bond.end = in.index(atom_count);
  const int flags = in.byte();
  in.expect(!(flags & ~(kAromatic | kConjugated | kTyped | kDirected | kStereo)));
  bond.conjugated = (flags & kConjugated) != 0;
  bond.type = flags & kTyped ? in.byte() : kSingle;
  if (flags & kDirected) in.byte();
  if (!(flags & kStereo)) return false;
  in.byte();  // its kind
  for (int neighbours = in.byte(); neighbours > 0; --neighbours) in.index(atom_count);
  return bond.type == kDouble;
}

template <typename Row>
Table table_of(uint32_t rows) {
  return Table({py::ssize_t{rows}, py::ssize_t{sizeof(Row) / sizeof(int32_t)}});
}

// Returns the numbers of atoms and of bonds.
inline std::pair<uint32_t, uint32_t> read_header(Cursor& in) {
  in.expect(in.word() == kMagic);
  in.word();  // the version's tag
  in.expect(in.word() == kMajorVersion);
  in.word();  // minor version
  in.word();  // patch
  const uint32_t atom_count = in.word(), bond_count = in.word();
  in.byte();  // whether conformers follow
  in.expect(atom_count > 0 && std::max(atom_count, bond_count) <= kMostParts);
  in.expect(in.byte() == kAtomsTag);
  return {atom_count, bond_count};
}

// Of any molecule: its atomic numbers. None if it is declined.
inline py::object read_elements(const py::bytes& binary) {
  Cursor in(binary);
  const uint32_t atom_count = read_header(in).first;
  if (!in.good()) return py::none();
  py::array_t<int64_t> numbers(atom_count);
  std::generate_n(numbers.mutable_data(), atom_count, [&] {
    Atom atom;
    read_atom(in, atom);
    return atom.number;
  });
  in.expect(in.byte() == kBondsTag);
  if (!in.good()) return py::none();
  return numbers;
}

// Of a sanitised molecule: atoms [N, 8], bonds [M, 5], and the atoms and the bonds that are marked
// for stereochemistry. None if it is declined.
inline py::object read_binary(const py::bytes& binary) {
  Cursor in(binary);
  const auto [atom_count, bond_count] = read_header(in);
  if (!in.good()) return py::none();

  Table atom_table = table_of<Atom>(atom_count), bond_table = table_of<Bond>(bond_count);
  auto* atoms = reinterpret_cast<Atom*>(atom_table.mutable_data());
  auto* bonds = reinterpret_cast<Bond*>(bond_table.mutable_data());
  py::list centres, axes;
  for (uint32_t i = 0; i < atom_count; ++i) {
    if (read_atom(in, atoms[i])) centres.append(i);
  }
  in.expect(in.byte() == kBondsTag);
  for (uint32_t i = 0; i < bond_count; ++i) {
    if (read_bond(in, bonds[i], atom_count)) axes.append(i);
  }
  in.expect(in.byte() == kSymmetricRingsTag);
  for (uint32_t rings = in.word(); rings > 0 && in.good(); --rings) {
    for (int size = in.byte(); size > 0; --size) atoms[in.index(atom_count)].in_ring = 1;
  }
  if (!in.good()) return py::none();
  return py::make_tuple(atom_table, bond_table, centres, axes);
}

}  // namespace pyhybrid::rdkit

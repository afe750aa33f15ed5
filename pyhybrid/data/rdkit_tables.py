"""The atoms and bonds of a sanitised RDKit molecule, as two tables of RDKit's own numbers.

Asking RDKit atom by atom takes longer than parsing the SMILES, so C++ reads the tables from the
molecule's binary form. RDKit's getters remain the definition: they serve every molecule that the
C++ declines, and all of them under an RDKit for which the two disagree.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdqueries

from pyhybrid._native import read_rdkit_binary, read_rdkit_elements
from pyhybrid.errors import InputError

_ATOM_GETTERS = {
    "numbers": Chem.Atom.GetAtomicNum,
    "formal_charge": Chem.Atom.GetFormalCharge,
    "hydrogens": Chem.Atom.GetTotalNumHs,
    "radical_electrons": Chem.Atom.GetNumRadicalElectrons,
    "hybridisation": Chem.Atom.GetHybridization,
    "aromatic": Chem.Atom.GetIsAromatic,
    "in_ring": Chem.Atom.IsInRing,
}
_BOND_GETTERS = {
    "begin": Chem.Bond.GetBeginAtomIdx,
    "end": Chem.Bond.GetEndAtomIdx,
    "type": Chem.Bond.GetBondType,
    "conjugated": Chem.Bond.GetIsConjugated,
}
# As in csrc/python/rdkit_binary.h. The last column of each is left at zero.
ATOM_COLUMNS = (*_ATOM_GETTERS, "chirality")
BOND_COLUMNS = (*_BOND_GETTERS, "stereo")

_BARE = int(Chem.PropertyPickleOptions.NoProps)
_MARKED_CENTRE = rdqueries.HasChiralTagQueryAtom()
# Between them, these have every field that the C++ reads or skips.
_PROBES = ("[13CH2][C@H](N)/C=C/c1cc[nH+]cc1.[O-]C#N", "C12CC1C2S(F)(F)(F)(F)F", "N->[Pt+2].[Na]")

# Atoms, bonds, and the rows of each that are marked for stereochemistry.
Tables = tuple[np.ndarray, np.ndarray, list[int], list[int]]


def tables_of(mol: Chem.Mol) -> Tables:
    return (binary_is_understood() and from_binary(mol)) or from_getters(mol)


def elements_of(mol: Chem.Mol) -> np.ndarray:
    """The molecule need not be sanitised."""
    if binary_is_understood() and (found := read_rdkit_elements(mol.ToBinary(_BARE))) is not None:
        return found
    atoms = map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
    return np.fromiter(map(Chem.Atom.GetAtomicNum, atoms), int)


@functools.cache
def binary_is_understood() -> bool:
    def agree(mol: Chem.Mol) -> bool:
        tables: tuple[Any, Any] = from_binary(mol), from_getters(mol)
        return tables[0] is not None and all(map(np.array_equal, *tables))

    return all(agree(Chem.MolFromSmiles(smiles)) for smiles in _PROBES)


def from_binary(mol: Chem.Mol) -> Tables | None:
    return read_rdkit_binary(mol.ToBinary(_BARE))


def from_getters(mol: Chem.Mol) -> Tables:
    atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    bonds = list(map(mol.GetBondWithIdx, range(mol.GetNumBonds())))
    atom_table, bond_table = _table(atoms, _ATOM_GETTERS), _table(bonds, _BOND_GETTERS)
    if not atoms:
        raise InputError("it has no atoms")
    if not atom_table[:, ATOM_COLUMNS.index("numbers")].all():
        raise InputError("it has a dummy atom (*), which is no element")
    marked = mol.GetAtomsMatchingQuery(_MARKED_CENTRE)
    centres = [marked[i].GetIdx() for i in range(len(marked))]
    double = bond_table[:, BOND_COLUMNS.index("type")] == int(Chem.BondType.DOUBLE)
    axes = [bond.GetIdx() for bond in itertools.compress(bonds, double) if bond.GetStereo()]
    return atom_table, bond_table, centres, axes


def _table(parts: Sequence[Any], getters: dict[str, Callable[..., Any]]) -> np.ndarray:
    table = np.zeros((len(parts), len(getters) + 1), np.int32)
    for column, get in enumerate(getters.values()):
        table[:, column] = np.fromiter(map(get, parts), np.int32)
    return table

"""Bond graphs of heavy atoms, from SMILES and RDKit molecules.

The time goes into calls to RDKit. So each getter is mapped over a molecule's atoms at C speed,
stereochemistry is asked only of the few atoms and bonds that can have any, and the arrays are made
once per block of molecules.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler, rdqueries

from pyhybrid.data import categories
from pyhybrid.data.graphs import Graphs
from pyhybrid.errors import InputError

_PARSING: Any = Chem.SmilesParserParams()
_PARSING.parseName = False  # Else "CC O" is ethane, named O.
_FOLDING: Any = Chem.RemoveHsParameters()
_FOLDING.removeIsotopes = _FOLDING.removeDefiningBondStereo = True
_MARKED_CENTRE = rdqueries.HasChiralTagQueryAtom()
_CIP_STEPS = 1_250_000  # About a second; highly symmetric cages can take hours.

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


class Molecule(NamedTuple):
    """RDKit's values by name, with an entry per atom or per bond."""

    atoms: dict[str, list[int]]
    bonds: dict[str, list[int]]


def describe(item: str | Chem.Mol) -> Molecule:
    if not isinstance(item, str | Chem.Mol):
        raise InputError(f"expected a SMILES or an RDKit Mol, not {type(item).__name__}")
    with rdBase.BlockLogs():
        try:
            mol = _parse(item) if isinstance(item, str) else Chem.RemoveHs(item, _FOLDING)
            if mol.GetNumHeavyAtoms() < mol.GetNumAtoms():
                mol = Chem.RemoveHs(mol, _FOLDING)
            return _describe(mol)
        except (Chem.MolSanitizeException, RuntimeError) as error:
            raise InputError(f"RDKit rejects it: {' '.join(str(error).split())}") from None


def _parse(smiles: str) -> Chem.Mol:
    smiles = smiles.strip()
    if not smiles:
        raise InputError("the SMILES is empty")
    # RDKit drops what is not ASCII at either end, and stops at a line break.
    if smiles.isascii() and smiles.isprintable():
        if (mol := Chem.MolFromSmiles(smiles, _PARSING)) is not None:
            return mol
        if (unchecked := Chem.MolFromSmiles(smiles, sanitize=False)) is not None:
            Chem.SanitizeMol(unchecked)  # Raises with the chemical cause, if there is one.
    blank = "; it has a blank in it" if len(smiles.split()) > 1 else ""
    raise InputError(f"{smiles[:80]!r} is not valid SMILES{blank}")


def _describe(mol: Chem.Mol) -> Molecule:
    atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    bonds = list(map(mol.GetBondWithIdx, range(mol.GetNumBonds())))
    atom_values: dict[str, list] = {k: list(map(get, atoms)) for k, get in _ATOM_GETTERS.items()}
    bond_values: dict[str, list] = {k: list(map(get, bonds)) for k, get in _BOND_GETTERS.items()}
    if not atoms:
        raise InputError("it has no atoms")
    if 0 in atom_values["numbers"]:
        raise InputError("it has a dummy atom (*), which is no element")

    marked = mol.GetAtomsMatchingQuery(_MARKED_CENTRE)
    centres = [marked[i].GetIdx() for i in range(len(marked))]
    double = map(Chem.BondType.DOUBLE.__eq__, bond_values["type"])
    axes = [bond.GetIdx() for bond in itertools.compress(bonds, double) if bond.GetStereo()]
    if centres or axes:
        rdCIPLabeler.AssignCIPLabels(mol, maxRecursiveIterations=_CIP_STEPS)
    atom_values["chirality"] = _cip_codes(atoms, centres, categories.CHIRALITIES)
    bond_values["stereo"] = _cip_codes(bonds, axes, categories.BOND_STEREOS)
    return Molecule(atom_values, bond_values)


def _cip_codes(parts: Sequence[Any], marked: Iterable[int], labels: Sequence[str]) -> list[int]:
    codes = [0] * len(parts)
    for i in marked:
        if parts[i].HasProp("_CIPCode") and (label := parts[i].GetProp("_CIPCode")) in labels:
            codes[i] = labels.index(label)
    return codes


def join(molecules: Sequence[Molecule]) -> Graphs:
    atoms = _flatten([m.atoms for m in molecules], [*_ATOM_GETTERS, "chirality"])
    bonds = _flatten([m.bonds for m in molecules], [*_BOND_GETTERS, "stereo"])
    atom_counts = np.array([len(m.atoms["numbers"]) for m in molecules], np.int64)
    bond_counts = np.array([len(m.bonds["type"]) for m in molecules], np.int64)

    edges = np.stack([bonds["begin"], bonds["end"], bonds["end"], bonds["begin"]], 1).reshape(-1, 2)
    receivers = edges[:, 1] + np.repeat(atom_counts.cumsum() - atom_counts, 2 * bond_counts)
    order = receivers.argsort(kind="stable")

    atoms["degree"] = np.bincount(receivers, minlength=atom_counts.sum())
    atoms["hybridisation"] = _recode(
        atoms["hybridisation"], Chem.HybridizationType.names, categories.HYBRIDISATIONS
    )
    bonds["type"] = _recode(bonds["type"], Chem.BondType.names, categories.BOND_TYPES)
    columns = {
        "numbers": atoms["numbers"],
        "atom_categories": np.stack([atoms[k] for k in categories.ATOM_CATEGORIES], 1),
        "bond_categories": np.stack([bonds[k] for k in categories.BOND_CATEGORIES], 1)[order // 2],
    }
    return Graphs(atom_counts, 2 * bond_counts, edges[order], columns)


def _flatten(tables: Sequence[dict[str, list[int]]], names: list[str]) -> dict[str, np.ndarray]:
    return {
        name: np.fromiter(itertools.chain.from_iterable(t[name] for t in tables), np.int32)
        for name in names
    }


def _recode(values: np.ndarray, enum: Mapping[str, int], names: Sequence[str]) -> np.ndarray:
    """From RDKit's numbers, which a release may change, to ours, by name."""
    codes = np.zeros(max(enum.values()) + 1, np.int8)
    codes[[enum[name] for name in names[1:]]] = range(1, len(names))
    return codes[values]

"""Bond graphs of heavy atoms, from SMILES and RDKit molecules."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler

from pyhybrid.data import categories
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.rdkit_tables import ATOM_COLUMNS, BOND_COLUMNS, tables_of
from pyhybrid.errors import InputError, one_line

_PARSING: Any = Chem.SmilesParserParams()
_PARSING.parseName = False  # Else "CC O" is ethane, named O.
_FOLDING: Any = Chem.RemoveHsParameters()
_FOLDING.removeIsotopes = _FOLDING.removeDefiningBondStereo = True
_CIP_STEPS = 1_250_000  # About a second; highly symmetric cages can take hours.


class Molecule(NamedTuple):
    atoms: np.ndarray  # A row of ATOM_COLUMNS each.
    bonds: np.ndarray


def describe(item: str | Chem.Mol | Molecule) -> Molecule:
    if isinstance(item, Molecule):
        return item
    if not isinstance(item, str | Chem.Mol):
        raise InputError(f"expected a SMILES or an RDKit Mol, not {type(item).__name__}")
    with rdBase.BlockLogs():
        try:
            mol = _parse(item) if isinstance(item, str) else Chem.RemoveHs(item, _FOLDING)
            if mol.GetNumHeavyAtoms() < mol.GetNumAtoms():
                mol = Chem.RemoveHs(mol, _FOLDING)
            return _describe(mol)
        except (Chem.MolSanitizeException, RuntimeError) as error:
            raise InputError(f"RDKit rejects it: {one_line(error)}") from None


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
    atoms, bonds, centres, axes = tables_of(mol)
    if centres or axes:
        rdCIPLabeler.AssignCIPLabels(mol, maxRecursiveIterations=_CIP_STEPS)
        _write_cip_codes(atoms, centres, mol.GetAtomWithIdx, categories.CHIRALITIES)
        _write_cip_codes(bonds, axes, mol.GetBondWithIdx, categories.BOND_STEREOS)
    return Molecule(atoms, bonds)


def _write_cip_codes(
    table: np.ndarray, marked: list[int], part_at: Callable[[int], Any], labels: Sequence[str]
) -> None:
    for i in marked:
        part = part_at(i)
        if part.HasProp("_CIPCode") and (label := part.GetProp("_CIPCode")) in labels:
            table[i, -1] = labels.index(label)


def from_ogb_features(x: np.ndarray, edge_index: np.ndarray, edge_attr: np.ndarray) -> Molecule:
    """Without chirality, since OGB's depends on the order of the atoms."""
    number, _, _, charge, hydrogens, radicals, hybridisation, aromatic, in_ring = x.T
    kind, stereo, conjugated = edge_attr.T
    if not (np.isin(edge_index, range(len(x))).all() and np.isin(number, range(118)).all()):
        raise InputError("RDKit rejects its SMILES, and its OGB features are not of a molecule")

    def decode(codes: np.ndarray, enum: Mapping[str, int], names: str) -> np.ndarray:
        values = [int(enum[name]) for name in names.split()]
        return np.select([codes == code for code in range(len(values))], values)

    hybridisation = decode(hybridisation, Chem.HybridizationType.names, "SP SP2 SP3 SP3D SP3D2")
    kind = decode(kind, Chem.BondType.names, "SINGLE DOUBLE TRIPLE AROMATIC")
    stereo = decode(stereo, {"-": 0, "E": 1, "Z": 2}, "- Z E")
    atoms = [number + 1, charge - 5, hydrogens, radicals, hybridisation, aromatic, in_ring]
    return Molecule(
        np.column_stack([*atoms, np.zeros(len(x))]).astype(np.int32),
        np.column_stack([*edge_index, kind, conjugated, stereo]).astype(np.int32),
    )


def join(molecules: Sequence[Molecule]) -> Graphs:
    atoms = _columns([m.atoms for m in molecules], ATOM_COLUMNS)
    bonds = _columns([m.bonds for m in molecules], BOND_COLUMNS)
    atom_counts = np.array([len(m.atoms) for m in molecules], np.int64)
    bond_counts = np.array([len(m.bonds) for m in molecules], np.int64)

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


def _columns(tables: Sequence[np.ndarray], names: Sequence[str]) -> dict[str, np.ndarray]:
    rows = np.concatenate([np.zeros((0, len(names)), np.int32), *tables])
    return dict(zip(names, rows.T, strict=True))


def _recode(values: np.ndarray, enum: Mapping[str, int], names: Sequence[str]) -> np.ndarray:
    """From RDKit's numbers, which a release may change, to ours, by name."""
    codes = np.zeros(max(enum.values()) + 1, np.int8)
    codes[[enum[name] for name in names[1:]]] = range(1, len(names))
    return codes[values]

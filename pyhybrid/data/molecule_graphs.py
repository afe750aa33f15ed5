"""From the tables of molecules to their graphs."""

from collections.abc import Mapping, Sequence

import numpy as np
from rdkit import Chem

from pyhybrid.data import categories
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.molecules import Molecule
from pyhybrid.data.rdkit_tables import ATOM_COLUMNS, BOND_COLUMNS


def _positions(wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """0 for a column that is yet to be filled."""
    return np.array([names.index(name) if name in names else 0 for name in wanted])


def _codes(enum: Mapping[str, int], names: Sequence[str]) -> np.ndarray:
    """From RDKit's numbers, which a release may change, to ours, by name."""
    codes = np.zeros(max(enum.values()) + 1, np.int32)
    codes[[enum[name] for name in names[1:]]] = range(1, len(names))
    return codes


_BOTH_WAYS = _positions(("begin", "end", "end", "begin"), BOND_COLUMNS)
_OF_ATOMS = _positions(categories.ATOM_CATEGORIES, ATOM_COLUMNS)
_OF_BONDS = _positions(categories.BOND_CATEGORIES, BOND_COLUMNS)
_DEGREE, _HYBRIDISATION = _positions(("degree", "hybridisation"), categories.ATOM_CATEGORIES)
_TYPE = categories.BOND_CATEGORIES.index("type")
_HYBRIDISATIONS = _codes(Chem.HybridizationType.names, categories.HYBRIDISATIONS)
_BOND_TYPES = _codes(Chem.BondType.names, categories.BOND_TYPES)


def join(molecules: Sequence[Molecule]) -> Graphs:
    atoms = _stacked([m.atoms for m in molecules], ATOM_COLUMNS)
    bonds = _stacked([m.bonds for m in molecules], BOND_COLUMNS)
    atom_counts = np.array([len(m.atoms) for m in molecules], np.int64)
    edge_counts = np.array([2 * len(m.bonds) for m in molecules], np.int64)

    edges = bonds.take(_BOTH_WAYS, 1).reshape(-1, 2)
    receivers = edges[:, 1] + (atom_counts.cumsum() - atom_counts).repeat(edge_counts)
    order = receivers.argsort(kind="stable")

    of_atoms, of_bonds = atoms.take(_OF_ATOMS, 1), bonds.take(_OF_BONDS, 1).take(order >> 1, 0)
    of_atoms[:, _DEGREE] = np.bincount(receivers, minlength=len(atoms))
    of_atoms[:, _HYBRIDISATION] = _HYBRIDISATIONS.take(of_atoms[:, _HYBRIDISATION])
    of_bonds[:, _TYPE] = _BOND_TYPES.take(of_bonds[:, _TYPE])
    columns = {"numbers": atoms[:, 0], "atom_categories": of_atoms, "bond_categories": of_bonds}
    return Graphs(atom_counts, edge_counts, edges.take(order, 0), columns)


def _stacked(tables: list[np.ndarray], names: Sequence[str]) -> np.ndarray:
    return np.concatenate(tables or [np.zeros((0, len(names)), np.int32)])

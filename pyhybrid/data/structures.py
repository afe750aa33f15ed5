"""Radius graphs of structures: every atom and periodic image within the cutoff."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import vesin

from pyhybrid.data.atoms import NO_CELL, Structure, are_elements
from pyhybrid.data.graphs import Graph, Graphs, collect
from pyhybrid.errors import InputError

_COINCIDENT = 0.01  # Å
_FARTHEST = 1e6  # Å
_LEAST_VOLUME = 0.1  # Å³ per atom; diamond has 5.7. Far denser cells would exhaust the memory.


def neighbour_search(cutoff: float) -> vesin.NeighborList:
    """It keeps its buffers from one structure to the next, so threads cannot share it."""
    return vesin.NeighborList(cutoff=cutoff, full_list=True, sorted=True, n_threads=1)


def describe(item: Any, search: vesin.NeighborList) -> Graph:
    atoms = Structure.of_atoms(item) if hasattr(item, "get_positions") else item
    if not isinstance(atoms, Structure):
        raise InputError(f"expected coordinates, as an ase.Atoms, not {type(atoms).__name__}")
    _check_atoms(atoms)
    pbc = atoms.pbc.tolist()
    if periodic := any(pbc):
        _check_cell(atoms)
    cell, wanted = (atoms.cell, "PdS") if periodic else (NO_CELL, "Pd")
    try:
        pairs, distances, *images = search.compute(atoms.positions, cell, pbc, wanted, copy=False)
    except RuntimeError as error:
        raise InputError(f"its neighbours cannot be found: {error}") from None
    if len(pairs) and distances[nearest := distances.argmin()] < _COINCIDENT:
        first, second = sorted(pairs[nearest] + 1)
        raise InputError(f"atoms {first} and {second} are at the same place")
    columns = {"numbers": atoms.numbers, "positions": atoms.positions}
    if periodic:
        columns |= {"shifts": images[0] @ cell, "cell": cell[None], "pbc": atoms.pbc[None]}
    # vesin's vector of a pair (i, j) runs from i to j, so i is the receiver.
    edges = np.empty(pairs.shape, np.int32)
    edges[:, 0], edges[:, 1] = pairs[:, 1], pairs[:, 0]
    return Graph(len(atoms.numbers), edges, columns)


def _check_atoms(atoms: Structure) -> None:
    if not len(atoms.numbers):
        raise InputError("it has no atoms")
    if not are_elements(atoms.numbers):
        raise InputError("it has a dummy atom, which is no element")
    if not (usable := np.abs(atoms.positions) < _FARTHEST).all():
        atom, axis = np.argwhere(~usable)[0]
        raise InputError(f"atom {atom + 1} has the coordinate {atoms.positions[atom, axis]}")


def _check_cell(atoms: Structure) -> None:
    if not (largest := np.abs(atoms.cell).max()) < _FARTHEST:
        raise InputError(f"its cell has the entry {largest}")
    # The length, area or volume that the periodic vectors span.
    extent = np.linalg.svd(atoms.cell[atoms.pbc], compute_uv=False).prod()
    if extent < _COINCIDENT:
        raise InputError("it is periodic, but its cell has zero volume")
    if atoms.pbc.all() and (each := extent / len(atoms.numbers)) < _LEAST_VOLUME:
        raise InputError(f"its cell has only {each:.2g} Å³ per atom; is it in Å?")


def join(structures: Sequence[Graph]) -> Graphs:
    return collect(structures, {"numbers": (), "positions": (3,)})

"""Radius graphs of ASE structures: every atom and periodic image within the cutoff."""

from collections.abc import Sequence

import ase
import numpy as np
import vesin

from pyhybrid.data.graphs import Graphs, concatenate
from pyhybrid.elements import ELEMENTS
from pyhybrid.errors import InputError

_COINCIDENT = 0.01  # Å
_FARTHEST = 1e6  # Å
_LEAST_VOLUME = 0.1  # Å³ per atom; diamond has 5.7. Far denser cells would exhaust the memory.


def describe(atoms: ase.Atoms, cutoff: float) -> Graphs:
    if not isinstance(atoms, ase.Atoms):
        raise InputError(f"expected coordinates, as an ase.Atoms, not {type(atoms).__name__}")
    periodic = atoms.pbc.any()
    cell = atoms.cell.array if periodic else np.zeros((3, 3))
    _check(atoms, cell)
    search = vesin.NeighborList(cutoff=cutoff, full_list=True, sorted=True, n_threads=1)
    try:
        pairs, images, distances = search.compute(atoms.positions, cell, atoms.pbc, "PSd")
    except RuntimeError as error:
        raise InputError(f"its neighbours cannot be found: {error}") from None
    if len(pairs) and distances.min() < _COINCIDENT:
        first, second = sorted(pairs[distances.argmin()] + 1)
        raise InputError(f"atoms {first} and {second} are at the same place")
    columns = {"numbers": atoms.numbers, "positions": atoms.positions}
    if periodic:
        columns |= {"shifts": images @ cell, "cell": cell[None], "pbc": atoms.pbc[None]}
    # vesin's vector of a pair (i, j) runs from i to j, so i is the receiver.
    return Graphs([len(atoms)], [len(pairs)], pairs[:, ::-1], columns)


def _check(atoms: ase.Atoms, cell: np.ndarray) -> None:
    if not len(atoms):
        raise InputError("it has no atoms")
    if not ((atoms.numbers >= 1) & (atoms.numbers <= ELEMENTS)).all():
        raise InputError("it has a dummy atom, which is no element")
    if not (usable := np.abs(atoms.positions) < _FARTHEST).all():
        atom, axis = np.argwhere(~usable)[0]
        raise InputError(f"atom {atom + 1} has the coordinate {atoms.positions[atom, axis]}")
    if not atoms.pbc.any():
        return
    if not (np.abs(cell) < _FARTHEST).all():
        raise InputError(f"its cell has the entry {np.abs(cell).max()}")
    # The length, area or volume that the periodic vectors span.
    extent = np.linalg.svd(cell[atoms.pbc], compute_uv=False).prod()
    if extent < _COINCIDENT:
        raise InputError("it is periodic, but its cell has zero volume")
    if atoms.pbc.all() and extent < _LEAST_VOLUME * len(atoms):
        raise InputError(f"its cell has only {extent / len(atoms):.2g} Å³ per atom; is it in Å?")


def join(structures: Sequence[Graphs]) -> Graphs:
    empty = Graphs(
        [], [], np.zeros((0, 2)), {"numbers": np.zeros(0), "positions": np.zeros((0, 3))}
    )
    return concatenate([empty, *structures])

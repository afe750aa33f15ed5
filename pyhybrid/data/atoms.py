"""A structure as bare arrays. Making an ase.Atoms takes as long as reading a small one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pyhybrid.elements import ELEMENTS
from pyhybrid.errors import InputError

_NUMBERS = frozenset(range(1, ELEMENTS + 1))


def _shared(values: np.ndarray) -> np.ndarray:
    values.flags.writeable = False
    return values


NO_CELL = _shared(np.zeros((3, 3)))
OPEN, PERIODIC = _shared(np.zeros(3, bool)), _shared(np.ones(3, bool))


class Structure(NamedTuple):
    numbers: np.ndarray  # [N], integers
    positions: np.ndarray  # [N, 3], float64
    cell: np.ndarray = NO_CELL  # Lattice vectors as rows.
    pbc: np.ndarray = OPEN
    arrays: Mapping[str, np.ndarray] = {}  # The file's other columns, to be written with results.

    @classmethod
    def of_atoms(cls, atoms: Any) -> "Structure":
        """Copies, since a simulation goes on to change its ase.Atoms."""
        parts = atoms.numbers, atoms.positions, atoms.cell.array, atoms.pbc
        return cls(*[part.copy() for part in parts])

    @classmethod
    def of_arrays(
        cls, numbers: np.ndarray, positions: np.ndarray, cell: np.ndarray | None, pbc: Any
    ) -> "Structure":
        """Of unchecked ones, of any type. Without `pbc`, each vector of the cell repeats."""
        if positions.shape != (len(numbers), 3):
            raise InputError(f"its pos has the shape {positions.shape}, for {len(numbers)} atoms")
        if cell is None and pbc is None:
            return cls(numbers.astype(int), positions.astype(float))
        cell = NO_CELL if cell is None else cell.reshape(3, 3).astype(float)
        pbc = cell.any(1) if pbc is None else np.full(3, pbc.squeeze(), bool)
        return cls(numbers.astype(int), positions.astype(float), cell, pbc)

    def as_atoms(self) -> Any:
        import ase

        atoms = ase.Atoms(
            numbers=self.numbers, positions=self.positions, cell=self.cell, pbc=self.pbc
        )
        atoms.arrays |= {name: v for name, v in self.arrays.items() if name not in atoms.arrays}
        return atoms


def are_elements(values: np.ndarray) -> bool:
    """Whether all are atomic numbers."""
    return _NUMBERS.issuperset(values.ravel().tolist())


def type_name(item: Any) -> str:
    """As its user knows it."""
    return "Atoms" if isinstance(item, Structure) else type(item).__name__

"""What the elements alone explain of a target, from sums that grow a part at a time."""

import functools
from dataclasses import dataclass

import numpy as np

from pyhybrid.elements import ELEMENTS


class Compositions:
    """The count of each element in each of some graphs."""

    def __init__(self, numbers: np.ndarray, sizes: np.ndarray) -> None:
        self.sizes = sizes
        present = np.bincount(numbers) > 0
        self.elements, self._columns = np.flatnonzero(present), (present.cumsum() - 1)[numbers]

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """[graphs, elements]"""
        graphs, width = len(self.sizes), len(self.elements)
        cells = np.arange(graphs).repeat(self.sizes) * width + self._columns
        return np.bincount(cells, minlength=graphs * width).reshape(graphs, width).astype(float)

    @functools.cached_property
    def of_atoms(self) -> "Compositions":
        """With each atom as a graph of its own."""
        return Compositions(self.elements[self._columns], np.ones_like(self._columns))


@dataclass(frozen=True)
class Fit:
    """Least squares of labels by element, in constant memory.

    Each table is the triangular factor of one with a row per label. That keeps all products of
    its columns, and unlike the normal equations, the small differences between large energies.
    """

    sums: np.ndarray  # Columns: the count of each atomic number, 1, the label.
    means: np.ndarray  # Columns: the fraction of each atomic number, the label per atom, the label.
    count: int
    largest: float

    @classmethod
    def of(cls, labels: np.ndarray, compositions: Compositions) -> "Fit":
        known = ~np.isnan(labels)
        labels, sizes = labels[known], compositions.sizes[known]
        counts, columns = compositions.counts[known], [*compositions.elements, -2, -1]
        return cls(
            _factor(np.column_stack([counts, np.ones_like(labels), labels]), columns),
            _factor(np.column_stack([counts / sizes[:, None], labels / sizes, labels]), columns),
            len(labels),
            float(np.abs(labels).max(initial=0)),
        )

    def __add__(self, other: "Fit") -> "Fit":
        def joined(*tables: np.ndarray) -> np.ndarray:
            table = np.vstack(tables)
            columns = np.flatnonzero(table.any(0)).tolist()
            return _factor(table[:, columns], columns)

        return Fit(
            joined(self.sums, other.sums),
            joined(self.means, other.means),
            self.count + other.count,
            max(self.largest, other.largest),
        )

    @property
    def elements(self) -> int:
        return int(self.sums[:, :-2].any(0).sum())

    @property
    def mean(self) -> float:
        return self._mean(self.sums[:, -1])

    @property
    def mean_size(self) -> float:
        return self._mean(self.sums[:, :-2].sum(1))

    @property
    def deviation(self) -> float:
        return self._deviation(self.sums[:, -1])

    @functools.cached_property
    def references(self) -> np.ndarray:
        """By atomic number, values whose sums fit the labels."""
        counts, per_atom = self.sums[:, :-2], self.mean / self.mean_size
        # About the mean per atom, so that elements which the fit cannot tell apart stay near it.
        return per_atom + _solve(counts, self.sums[:, -1] - per_atom * counts.sum(1))

    @property
    def residual(self) -> float:
        """The root mean square of what the references leave."""
        return self._root_mean_square(self._residuals)

    @property
    def residual_per_atom(self) -> float:
        return self._root_mean_square(self.means[:, -2] - self.means[:, :-2] @ self.references)

    def is_extensive(self) -> bool | None:
        """Whether a sum over atoms fits the labels better than a mean; None if the two tie, as
        they do when all graphs have one size."""
        fractions = self.means[:, :-2]
        labels = self.means[:, -1] - self.mean * fractions.sum(1)
        of_mean = self._root_mean_square(labels - fractions @ _solve(fractions, labels))
        gain = of_mean - self._deviation(self._residuals)
        tolerance = 1e-6 * self.deviation + 1e-13 * self.largest
        return None if abs(gain) <= tolerance else gain > 0

    @property
    def _residuals(self) -> np.ndarray:
        return self.sums[:, -1] - self.sums[:, :-2] @ self.references

    def _mean(self, column: np.ndarray) -> float:
        return float(self.sums[:, -2] @ column / self.count)

    def _deviation(self, column: np.ndarray) -> float:
        return self._root_mean_square(column - self._mean(column) * self.sums[:, -2])

    def _root_mean_square(self, column: np.ndarray) -> float:
        return float(np.linalg.norm(column) / self.count**0.5)


def _factor(table: np.ndarray, columns: list[int]) -> np.ndarray:
    """`columns` are the places of the table's in the result."""
    triangle = np.linalg.qr(table, mode="r")
    factor = np.zeros((len(triangle), ELEMENTS + 3))
    factor[:, columns] = triangle
    return factor


def _solve(design: np.ndarray, labels: np.ndarray) -> np.ndarray:
    used, coefficients = design.any(0), np.zeros(design.shape[1])
    coefficients[used] = np.linalg.lstsq(design[:, used], labels, rcond=1e-10)[0]
    return coefficients

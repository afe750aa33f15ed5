"""Forces and stress, which are derivatives of an energy target."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from pyhybrid.config import TargetConfig
from pyhybrid.errors import InputError
from pyhybrid.nn import Target
from pyhybrid.nn.derivatives import VOIGT
from pyhybrid.tasks.base import Labels
from pyhybrid.tasks.column import Column
from pyhybrid.tasks.compositions import Compositions, Fit
from pyhybrid.tasks.regression import Regression, spread_of

_LENGTH = 1.0  # Å: about the distance over which a force changes an atom's energy.


class Derivative(Regression):
    derivative = True
    axes: tuple[str, ...]

    def tally(self, labels: Labels, values: np.ndarray, compositions: Compositions) -> np.ndarray:
        """The number of components, and the sum of their squares."""
        known = values[~np.isnan(values)]
        return np.array([len(known), known @ known])

    def measure(self, labels: Labels, tally: np.ndarray, mean_size: float) -> Target:
        config, spread = labels.config, float(tally[1] / tally[0]) ** 0.5 or 1.0
        return Target(
            config.name,
            "forces" if labels.per_atom else "stress",
            references=[],
            spread=spread,
            scale=1.0,
            kind=config.kind,
            offsets=[0.0] * self.label_width,
            derivative_of=config.derivative_of,
        )

    def describe(self, target: Target) -> str:
        return f"{target.kind}, the derivative of {target.derivative_of}"

    def components(self, target: Target) -> Sequence[str]:
        return self.axes


class Forces(Derivative):
    label_width, axes = 3, ("x", "y", "z")
    default_weight = 4.0

    def claims(self, column: Column) -> bool:
        return column.values.shape[1] == 3 and "force" in column.name.lower()

    def read(self, config: TargetConfig, column: Column) -> Labels:
        if column.values.shape[1] != 3:
            raise InputError(f"{column.source}: forces {column.name!r} need 3 values per atom")
        return Labels(config, True)


class Stress(Derivative):
    label_width, axes = 6, ("xx", "yy", "zz", "yz", "xz", "xy")
    needs_cell = True

    def claims(self, column: Column) -> bool:
        named = "stress" in column.name.lower()
        return named and any(len(_entries(text)) in (6, 9) for text in column.texts.values())

    def reads_text(self, column: Column) -> bool:
        return True

    def read(self, config: TargetConfig, column: Column) -> Labels:
        labels = Labels(config, False)
        self.encode(labels, column)  # so that a column of something else is named first
        return labels

    def encode(self, labels: Labels, column: Column) -> np.ndarray:
        values = np.full((len(column.values), 6), np.nan)
        for row in sorted([*column.texts, *np.flatnonzero(~np.isnan(column.values[:, 0]))]):
            try:
                entries = np.array(_entries(column.texts.get(row, "")), float)
            except ValueError:
                entries = np.zeros(0)
            if len(entries) not in (6, 9) or np.isinf(entries).any():
                raise column.error(row, "; a stress is 6 or 9 finite numbers")
            if len(entries) == 9:
                matrix = entries.reshape(3, 3)
                entries = (matrix + matrix.T).ravel()[VOIGT] / 2
            values[row] = entries
        return values


def _entries(text: str) -> list[str]:
    return re.findall(r"[^\s,\[\]{}]+", text.replace("*^", "e"))


def scale_for_forces(energy: Target, forces: Target, fit: Fit) -> Target:
    """The energy's residuals alone would mislead: they vanish along one trajectory of a molecule,
    and grow with the cell in a set of several phases. An atom's share has to span both its
    forces and those phases. The loss weighs energy errors against the forces too."""
    per_atom = spread_of(fit.residual_per_atom, fit.largest)
    work = forces.spread * _LENGTH
    return dataclasses.replace(
        energy, scale=float(np.hypot(work, per_atom)), spread=work * fit.mean_size**0.5
    )

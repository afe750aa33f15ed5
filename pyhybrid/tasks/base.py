"""What a kind of target is."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from pyhybrid.config import TargetConfig
from pyhybrid.nn import Target
from pyhybrid.tasks.column import Column
from pyhybrid.tasks.compositions import Compositions

Figures = dict[str, float | None]


@dataclass(frozen=True)
class Labels:
    """How a target's cells are read."""

    config: TargetConfig  # With the file's own name, and the kind settled.
    per_atom: bool
    classes: list[int | str] = field(default_factory=list)
    note: str = ""  # For the log.
    spellings: dict[str, str] | None = None  # Of its texts; None if a text spoils its record.


class Task(abc.ABC):
    """All that depends on a target's kind, from its cells to its plots.

    `labels` are [rows, label_width]. `outputs` are the model's columns, and `predictions` those
    after `Target.link`: [rows], or [rows, components].
    """

    label_width = 1
    needs_cell = False
    derivative = False  # Whether it is a derivative of an energy, with no head of its own.
    default_weight = 1.0
    learning_rate = 2e-3  # AdamW's default is the highest among a run's targets.
    pooled = False  # Whether the loss is a mean over all labels of such targets, not over targets.
    averaged: tuple[str, ...] = ()  # The figures whose mean over targets is reported.
    # By file name, the function in `reports.panels`: `draw(axes, classes, labels, predicted)`.
    plots: ClassVar[Mapping[str, Callable[..., None]]]

    @abc.abstractmethod
    def claims(self, column: Column) -> bool:
        """Whether labels like these are of this kind, unless the user says otherwise."""

    @abc.abstractmethod
    def read(self, config: TargetConfig, column: Column) -> Labels:
        """From a digest of the whole set, as is the column of `claims`."""

    @abc.abstractmethod
    def encode(self, labels: Labels, column: Column) -> np.ndarray:
        """The labels of some graphs: [rows, label_width], with NaN for a missing one."""

    @abc.abstractmethod
    def tally(self, labels: Labels, values: np.ndarray, compositions: Compositions) -> Any:
        """What `measure` needs to know of some graphs. Tallies are joined with `+`."""

    @abc.abstractmethod
    def measure(self, labels: Labels, tally: Any, mean_size: float) -> Target:
        """The output layer's constants, from the training set's tally and its atoms per graph."""

    @abc.abstractmethod
    def penalty(self, outputs: Tensor, labels: Tensor, spreads: Tensor, loss: str) -> Tensor:
        """Shaped as `labels`, and zero where they are NaN. Targets may come side by side."""

    @abc.abstractmethod
    def metrics(self, labels: np.ndarray, predictions: np.ndarray) -> Figures:
        """Over rows that all have a label; there may be none. An undefined figure is None."""

    @abc.abstractmethod
    def describe(self, target: Target) -> str: ...

    def reads_text(self, column: Column) -> bool:
        """If not, a record with text in place of a number is skipped."""
        return False

    def components(self, target: Target) -> Sequence[int | str]:
        """The names of a prediction's columns, if it has several."""
        return ()

    def present(self, target: Target, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """What the user gets, by name."""
        return {target.name: predictions}

    def present_labels(self, target: Target, labels: np.ndarray) -> np.ndarray:
        return labels[:, 0] if self.label_width == 1 else labels

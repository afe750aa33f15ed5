"""What the kinds of classification share."""

from typing import Literal

import numpy as np

from pyhybrid.nn import Target
from pyhybrid.tasks.base import Labels, Task
from pyhybrid.tasks.column import Column
from pyhybrid.tasks.compositions import Compositions


class Classes(Task):
    def encode(self, labels: Labels, column: Column) -> np.ndarray:
        return column.codes(labels.classes)

    def tally(self, labels: Labels, values: np.ndarray, compositions: Compositions) -> np.ndarray:
        """The count of each class."""
        return np.bincount(values[~np.isnan(values)].astype(int), minlength=len(labels.classes))


def log_frequencies(counts: np.ndarray) -> np.ndarray:
    """Of each class. One more sample of each keeps that of an absent class finite."""
    return np.log((counts + 1) / (counts + 1).sum())


def class_target(
    labels: Labels, mean_size: float, logits: np.ndarray, link: Literal["sigmoid", "softmax"]
) -> Target:
    """A target whose untrained head gives about these logits."""
    config = labels.config
    summed = not labels.per_atom and config.readout == "sum"
    atoms = mean_size if summed else 1.0
    return Target(
        config.name,
        "atom" if labels.per_atom else "sum" if summed else "mean",
        references=[],
        spread=1.0,
        scale=1 / atoms,
        kind=config.kind,
        offsets=(logits / atoms).tolist(),
        link=link,
        classes=labels.classes,
    )

"""What the kinds of classification share."""

from typing import Literal

import numpy as np

from pyhybrid.nn import Target
from pyhybrid.tasks.base import Labels
from pyhybrid.tasks.compositions import Compositions


def log_frequencies(training: Labels) -> np.ndarray:
    """Of each class. One more sample of each keeps that of an absent class finite."""
    codes = training.values[~np.isnan(training.values)].astype(int)
    counts = np.bincount(codes, minlength=len(training.classes)) + 1
    return np.log(counts / counts.sum())


def class_target(
    training: Labels,
    compositions: Compositions,
    logits: np.ndarray,
    link: Literal["sigmoid", "softmax"],
) -> Target:
    """A target whose untrained head gives about these logits."""
    config = training.config
    summed = not training.per_atom and config.readout == "sum"
    atoms = float(compositions.sizes.mean()) if summed else 1.0
    return Target(
        config.name,
        "atom" if training.per_atom else "sum" if summed else "mean",
        references=[],
        spread=1.0,
        scale=1 / atoms,
        kind=config.kind,
        offsets=(logits / atoms).tolist(),
        link=link,
        classes=training.classes,
    )

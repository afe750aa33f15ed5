"""The settings of training whose defaults depend on the data."""

import math

from pyhybrid.config import Config
from pyhybrid.data import Dataset
from pyhybrid.tasks import TASKS

_GRAPHS_PER_BATCH = 64
_ATOMS_PER_BATCH_OF_FORCES = 128


def batch_size(config: Config, dataset: Dataset) -> int | None:
    """Sets with forces have few frames, with many labels in each, so they take smaller batches."""
    training = config.training
    if training.batch_size or training.batch_nodes or training.batch_edges:
        return training.batch_size
    if not dataset.differentiated:
        return _GRAPHS_PER_BATCH
    atoms = float(dataset.node_counts[dataset.splits["train"]].mean())
    return min(math.ceil(_ATOMS_PER_BATCH_OF_FORCES / atoms), _GRAPHS_PER_BATCH)


def peak_rate(config: Config, dataset: Dataset) -> float:
    by_kind = (TASKS[labels.config.kind].learning_rate for labels in dataset.targets)
    return config.training.learning_rate or max(by_kind)

"""The settings whose defaults depend on the data."""

import math

from pyhybrid.config import Config, ModelConfig
from pyhybrid.data import Dataset
from pyhybrid.deploy.reading import kind_for
from pyhybrid.tasks import TASKS
from pyhybrid.training.inheritance import learnt_targets

_GRAPHS_PER_BATCH = 64
_ATOMS_PER_BATCH_OF_FORCES = 128
_SOAP_RATE, _WIDTH_OF_THAT_RATE = 5e-3, 48
_SHARE_TO_KEEP_A_HEAD = 0.3  # At the full rate, a small set undoes what a large one taught.
_INPUT_DROPOUT, _MANY_MOLECULES = 0.15, 8000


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
    if config.training.learning_rate:
        return config.training.learning_rate
    share = _SHARE_TO_KEEP_A_HEAD if learnt_targets(config.start_from, dataset) else 1
    if config.training.optimiser == "soap":
        return share * _SOAP_RATE * min(1, _WIDTH_OF_THAT_RATE / config.model.hidden)
    return share * max(TASKS[labels.config.kind].learning_rate for labels in dataset.targets)


def input_dropout(config: ModelConfig, dataset: Dataset) -> float:
    """It helps where a model would learn its few molecules by heart, and costs precision."""
    if config.input_dropout is not None:
        return config.input_dropout
    molecules = kind_for(dataset.sample) == "molecules"
    few = len(dataset.splits["train"]) < _MANY_MOLECULES
    return _INPUT_DROPOUT if config.additions and molecules and few else 0.0

"""Measures the training set: vocabularies, standardisation and per-element references."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch

from pyhybrid.config import ModelConfig, TargetConfig
from pyhybrid.data import Dataset
from pyhybrid.data.descriptors import element_descriptors
from pyhybrid.deploy.hydrogens import StrippedHydrogens
from pyhybrid.errors import InputError
from pyhybrid.nn import Profile, Target
from pyhybrid.nn.features import CATEGORICAL, as_columns
from pyhybrid.nn.inputs import Inputs
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.compositions import Compositions
from pyhybrid.tasks.derivatives import scale_for_forces

_MOST_STRIPPED = 0.01  # of the training set; more such structures are taken to be meant


def measure_profile(
    dataset: Dataset, config: ModelConfig, targets: Sequence[TargetConfig]
) -> Profile:
    """`config` is resolved, and `targets` are named as in the dataset."""
    graphs = dataset.graphs
    descriptors = element_descriptors() if "chemical" in (config.encoders or ()) else []
    inputs = Inputs(config, graphs.geometric, descriptors, graphs.columns).eval()
    categorical = [n for names in CATEGORICAL.values() for n in names if n in graphs.columns]
    moments = {name: Moments() for name in inputs.numeric_fields}
    degree_moments = Moments()
    seen: dict[str, list[set[int]]] = {}

    for batch in map(inputs, graphs.batches(dataset.splits["train"], max_nodes=32768)):
        for name, moment in moments.items():
            moment.add(batch[name])
        for name in categorical:
            columns = as_columns(batch[name]).T
            known = seen.setdefault(name, [set() for _ in columns])
            for codes, column in zip(known, columns, strict=True):
                codes.update(column.unique().tolist())
        degrees = batch["edge_index"][1].bincount(minlength=len(batch["numbers"])).double()
        degree_moments.add(torch.stack([degrees, degrees.log1p()], 1))

    measured = _measure_targets(dataset, targets)
    mean_degree, mean_log_degree = degree_moments.result()[0]
    return Profile(
        cutoff=dataset.cutoff if graphs.geometric else None,
        periodic=graphs.periodic,
        vocabularies={name: [sorted(codes) for codes in known] for name, known in seen.items()},
        moments={name: moment.result() for name, moment in moments.items()},
        descriptors=descriptors,
        mean_degree=mean_degree or 1.0,
        mean_log_degree=mean_log_degree or 1.0,
        graph_targets=[target for target in measured if not target.per_atom],
        atom_targets=[target for target in measured if target.per_atom],
        extras=dataset.extras,
        layout=graphs.layout,
        explicit_hydrogens=graphs.geometric and 1 in seen["numbers"][0] and _complete(dataset),
    )


def _measure_targets(dataset: Dataset, configs: Sequence[TargetConfig]) -> list[Target]:
    train = dataset.splits["train"]
    numbers = dataset.graphs.select(["numbers"]).subset(train).columns["numbers"]
    compositions = Compositions(numbers, dataset.graphs.node_counts[train])
    readouts = {config.name: config.readout for config in configs}
    training, targets = {}, {}
    for labels in dataset.labels_of(train):
        config, name = labels.config, labels.config.name
        if np.isnan(labels.values).all():
            raise InputError(f"target {name!r} has no values in the training set")
        if config.readout == "auto":
            config = dataclasses.replace(config, readout=readouts.get(name, "auto"))
        training[name] = dataclasses.replace(labels, config=config)
        targets[name] = TASKS[config.kind].measure(training[name], compositions)
    for forces in list(targets.values()):
        if forces.per_atom and (name := forces.derivative_of or ""):
            targets[name] = scale_for_forces(targets[name], forces, training[name], compositions)
    return list(targets.values())


def _complete(dataset: Dataset) -> bool:
    """Whether the training structures have all their hydrogens. Lone atoms, the references of a
    potential, could not be told from stripped molecules."""
    train = dataset.splits["train"]
    stripped = torch.cat(list(map(StrippedHydrogens(), dataset.graphs.batches(train)))).numpy()
    lone = dataset.graphs.node_counts[train] == 1
    return bool(stripped.mean() <= _MOST_STRIPPED and not (stripped & lone).any())


class Moments:
    """The running mean and deviation of each column."""

    def __init__(self) -> None:
        self.count = 0
        self.sums = self.squares = torch.zeros((), dtype=torch.float64)

    def add(self, values: torch.Tensor) -> None:
        self.count += len(values)
        self.sums = self.sums + values.double().sum(0)
        self.squares = self.squares + values.double().square().sum(0)

    def result(self) -> tuple[list[float], list[float]]:
        mean = self.sums / max(self.count, 1)
        deviation = (self.squares / max(self.count, 1) - mean**2).clamp(min=0).sqrt()
        # A column that varies by no more than its rounding is constant, and is scaled to nothing.
        return mean.tolist(), deviation.where(
            deviation > 1e-5 * mean.abs() + 1e-9, torch.inf
        ).tolist()

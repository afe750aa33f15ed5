"""Measures the training set: vocabularies, standardisation and per-element references."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from pyhybrid.config import ModelConfig, TargetConfig
from pyhybrid.data import Dataset, Graphs
from pyhybrid.deploy.hydrogens import StrippedHydrogens
from pyhybrid.descriptors import element_descriptors
from pyhybrid.errors import InputError
from pyhybrid.nn import Profile, Target
from pyhybrid.nn.features import CATEGORICAL
from pyhybrid.nn.inputs import Inputs
from pyhybrid.ranks import World
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.compositions import Compositions
from pyhybrid.tasks.derivatives import scale_for_forces
from pyhybrid.training.feed import share

_MOST_STRIPPED = 0.01  # of the training set; more such structures are taken to be meant
_CODES = np.arange(-128, 128)

Tallies = dict[tuple[str, str], Any]  # By what is counted, and of which field or target.


def measure_profile(
    dataset: Dataset,
    config: ModelConfig,
    targets: Sequence[TargetConfig],
    world: World | None = None,
) -> Profile:
    """`config` is resolved. `targets` give the readouts that the dataset's leave open.

    Each rank reads a share.
    """
    sample, ranks = dataset.sample, world or World()
    descriptors = element_descriptors() if "chemical" in (config.encoders or ()) else []
    inputs = Inputs(config, sample.geometric, descriptors, sample.columns).eval()
    parts = dataset.parts(share(dataset, "train", ranks))
    mine = (_tally(dataset, inputs, graphs) for graphs in parts)
    tallies = _total(ranks.on_all(lambda: _total(mine)))

    vocabularies = {
        name: [_CODES[counts > 0].tolist() for counts in by_column]
        for (kind, name), by_column in tallies.items()
        if kind == "codes"
    }
    mean_size = float(dataset.node_counts[dataset.splits["train"]].mean())
    measured = _measure_targets(dataset, targets, tallies, mean_size)
    mean_degree, mean_log_degree = _moments(tallies["sums", "degrees"])[0]
    return Profile(
        cutoff=dataset.cutoff if sample.geometric else None,
        periodic=sample.periodic,
        vocabularies=vocabularies,
        moments={
            name: _moments(tallies["sums", name], float(name in inputs.count_fields))
            for name in inputs.numeric_fields
        },
        descriptors=descriptors,
        mean_degree=mean_degree or 1.0,
        mean_log_degree=mean_log_degree or 1.0,
        graph_targets=[target for target in measured if not target.per_atom],
        atom_targets=[target for target in measured if target.per_atom],
        mean_size=mean_size,
        extras=dataset.extras,
        layout=sample.layout,
        explicit_hydrogens=sample.geometric and 1 in vocabularies["numbers"][0] and _whole(tallies),
    )


def _total(parts: Iterable[Tallies]) -> Tallies:
    total: Tallies = {}
    for part in parts:
        total |= {key: total[key] + x if key in total else x for key, x in part.items()}
    return total


def _tally(dataset: Dataset, inputs: Inputs, graphs: Graphs) -> Tallies:
    batch = inputs(graphs.batch(np.arange(len(graphs))))
    tallies: Tallies = {("sums", name): _sums(batch[name]) for name in inputs.numeric_fields}
    degrees = batch["edge_index"][1].bincount(minlength=len(batch["numbers"])).double()
    tallies["sums", "degrees"] = _sums(torch.stack([degrees, degrees.log1p()], 1))
    for name in (n for names in CATEGORICAL.values() for n in names if n in graphs.columns):
        columns = np.atleast_2d(graphs.columns[name].T).astype(int) - _CODES[0]
        tallies["codes", name] = np.array([np.bincount(c, minlength=len(_CODES)) for c in columns])
    if graphs.geometric:
        stripped, lone = StrippedHydrogens()(batch).numpy(), graphs.node_counts == 1
        tallies["stripped", ""] = np.array([len(graphs), stripped.sum(), (stripped & lone).sum()])
    compositions = Compositions(graphs.columns["numbers"], graphs.node_counts)
    for labels, values in zip(dataset.targets, dataset.by_target(graphs.columns), strict=True):
        if not np.isnan(values).all():
            tally = TASKS[labels.config.kind].tally(labels, values, compositions)
            tallies["target", labels.config.name] = tally
    return tallies


def _measure_targets(
    dataset: Dataset, configs: Sequence[TargetConfig], tallies: Tallies, mean_size: float
) -> list[Target]:
    readouts = {config.name: config.readout for config in configs}
    targets = {}
    for labels in dataset.targets:
        config, name = labels.config, labels.config.name
        if ("target", name) not in tallies:
            raise InputError(f"target {name!r} has no values in the training set")
        if config.readout == "auto":
            config = dataclasses.replace(config, readout=readouts.get(name, "auto"))
        chosen = dataclasses.replace(labels, config=config)
        targets[name] = TASKS[config.kind].measure(chosen, tallies["target", name], mean_size)
    for forces in list(targets.values()):
        if forces.per_atom and (name := forces.derivative_of or ""):
            targets[name] = scale_for_forces(targets[name], forces, tallies["target", name])
    units = {labels.config.name: labels.config.unit for labels in dataset.targets}
    return [dataclasses.replace(target, unit=units[name]) for name, target in targets.items()]


def _whole(tallies: Tallies) -> bool:
    """Whether the training structures have all their hydrogens. Lone atoms, the references of a
    potential, could not be told from stripped molecules."""
    count, stripped, lone = tallies["stripped", ""]
    return bool(stripped <= _MOST_STRIPPED * count and not lone)


def _sums(values: torch.Tensor) -> np.ndarray:
    """For each column: the count, the sum and the sum of squares."""
    matrix = values.double().numpy()
    ones = np.ones(len(matrix))
    return np.array([np.full(matrix.shape[1], len(matrix)), ones @ matrix, ones @ matrix**2])


def _moments(sums: np.ndarray, least_deviation: float = 0) -> tuple[list[float], list[float]]:
    """The mean and the deviation of each column."""
    mean, mean_square = sums[1:] / sums[0].clip(1)
    deviation = np.sqrt((mean_square - mean**2).clip(0))
    # A column that varies by no more than its rounding is constant, and is scaled to nothing.
    varies = deviation > 1e-5 * abs(mean) + 1e-9
    return mean.tolist(), np.where(varies, deviation.clip(least_deviation), np.inf).tolist()

"""Measures the training set: vocabularies, standardisation and per-element references."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from pyhybrid.config import ModelConfig, TargetConfig
from pyhybrid.data import Dataset
from pyhybrid.data.descriptors import ELEMENTS, element_descriptors
from pyhybrid.errors import InputError
from pyhybrid.nn import Profile, Target
from pyhybrid.nn.features import CATEGORICAL, as_columns
from pyhybrid.nn.inputs import Inputs


def measure_profile(
    dataset: Dataset, config: ModelConfig, targets: Sequence[TargetConfig]
) -> Profile:
    """`config` is resolved, and `targets` are named as in the dataset."""
    graphs = dataset.graphs
    descriptors = element_descriptors() if "chemical" in (config.encoders or ()) else []
    inputs = Inputs(config, graphs.geometric, descriptors).eval()
    categorical = [n for names in CATEGORICAL.values() for n in names if n in graphs.columns]
    moments = {name: Moments() for name in inputs.numeric_fields}
    degree_moments = Moments()
    seen: dict[str, list[set[int]]] = {}
    collected: dict[str, list[torch.Tensor]] = {}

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
        for name in ("numbers", "graph_labels", "atom_labels"):
            collected.setdefault(name, []).append(batch[name])

    numbers, graph_labels, atom_labels = (torch.cat(parts).numpy() for parts in collected.values())
    compositions = Compositions(numbers, graphs.node_counts[dataset.splits["train"]])
    readouts = {target.name: target.readout for target in targets}
    mean_degree, mean_log_degree = degree_moments.result()[0]
    return Profile(
        cutoff=dataset.cutoff if graphs.geometric else None,
        periodic=graphs.periodic,
        vocabularies={name: [sorted(codes) for codes in known] for name, known in seen.items()},
        moments={name: moment.result() for name, moment in moments.items()},
        descriptors=descriptors,
        mean_degree=mean_degree or 1.0,
        mean_log_degree=mean_log_degree or 1.0,
        graph_targets=[
            compositions.graph_target(name, labels, readouts[name])
            for name, labels in zip(dataset.graph_targets, graph_labels.T, strict=True)
        ],
        atom_targets=[
            _atom_target(name, labels, numbers)
            for name, labels in zip(dataset.atom_targets, atom_labels.T, strict=True)
        ],
    )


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
        # A column that varies by no more than its rounding is constant: leave it unscaled.
        return mean.tolist(), deviation.where(deviation > 1e-5 * mean.abs() + 1e-9, 1).tolist()


class Compositions:
    """The count of each element in each training graph."""

    def __init__(self, numbers: np.ndarray, sizes: np.ndarray) -> None:
        self.elements, column = np.unique(numbers, return_inverse=True)
        cells = np.arange(len(sizes)).repeat(sizes) * len(self.elements) + column
        counts = np.bincount(cells, minlength=len(sizes) * len(self.elements))
        self.counts = counts.reshape(len(sizes), -1).astype(float)

    def graph_target(
        self, name: str, labels: np.ndarray, readout: Literal["auto", "sum", "mean"]
    ) -> Target:
        labelled = _labelled(name, labels)
        counts, labels = self.counts[labelled], labels[labelled]
        sizes = counts.sum(1)
        # About the mean per atom, so that elements which the fit cannot tell apart stay near it.
        per_atom = labels.sum() / sizes.sum()
        by_element, extensive_residuals = _fit(counts, labels - per_atom * sizes)
        if readout == "auto":
            _, intensive_residuals = _fit(counts / sizes[:, None], labels - labels.mean())
            # The two tie when all graphs have one size. A sum is then the safer guess.
            tolerance = 1e-6 * labels.std() + 1e-14 * np.abs(labels).max()
            extensive = extensive_residuals.std() <= intensive_residuals.std() + tolerance
            readout = "sum" if extensive else "mean"
        if readout == "mean":
            spread = _spread(labels - labels.mean(), labels)
            return Target(name, "mean", [float(labels.mean())] * (ELEMENTS + 1), spread, spread)
        references = np.full(ELEMENTS + 1, per_atom)
        references[self.elements] += by_element
        spread = _spread(extensive_residuals, labels)
        return Target(name, "sum", references.tolist(), spread, spread / float(sizes.mean()) ** 0.5)


def _atom_target(name: str, labels: np.ndarray, numbers: np.ndarray) -> Target:
    labelled = _labelled(name, labels)
    labels, numbers = labels[labelled], numbers[labelled]
    counts = np.bincount(numbers, minlength=ELEMENTS + 1)
    means = np.bincount(numbers, labels, ELEMENTS + 1) / counts.clip(1)
    references = np.where(counts > 0, means, labels.mean())
    spread = _spread(labels - references[numbers], labels)
    return Target(name, "atom", references.tolist(), spread, spread)


def _labelled(name: str, labels: np.ndarray) -> np.ndarray:
    if np.isnan(labels).all():
        raise InputError(f"target {name!r} has no values in the training set")
    return ~np.isnan(labels)


def _fit(design: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    coefficients = np.linalg.lstsq(design, labels, rcond=1e-10)[0]
    return coefficients, labels - design @ coefficients


def _spread(residuals: np.ndarray, labels: np.ndarray) -> float:
    """Never zero, even for a target that the references explain in full."""
    return float(max(np.sqrt(np.mean(residuals**2)), 1e-12 * np.abs(labels).max()) or 1.0)

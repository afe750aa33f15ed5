"""A whole training step against the same model in torch_geometric, eager and compiled.

Ours includes assembling the batch and its features. The baseline gets one batch that is
collated and featurised beforehand, so `torch.compile` sees fixed shapes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from benchmarks.inputs import benchmark_dataset
from benchmarks.reference_step import RATE, baseline_step, variants
from benchmarks.settings import TRAINING, timed_model
from benchmarks.timing import Comparison, cores, peak_memory, threads, time_in_turns
from pyhybrid.config import Config, ModelConfig, TargetConfig
from pyhybrid.data import Graphs
from pyhybrid.nn import Model, resolve_model
from pyhybrid.ranks import World
from pyhybrid.training.statistics import measure_profile
from pyhybrid.training.trainer import Trainer


@dataclass(frozen=True)
class Case:
    data: str
    graphs: int
    model: ModelConfig
    cores: int
    targets: tuple[float, ...]  # against eager, and compiled, which cannot train on forces
    memory_target: float = 0


CASES = [
    Case("zinc", 128, timed_model(2, "pna", 4, 46), 1, (5, 2.5)),
    Case("zinc", 128, timed_model(4, "pna", 4, 48, heads=8), 1, (5, 2.5)),
    Case("tmqm", 40, timed_model(2, "painn", 3, 64), 2, (10, 3), 4),
    Case("tmqm", 40, timed_model(4, "painn", 3, 64, heads=4), 2, (10, 3), 4),
    Case("ethanol", 128, timed_model(2, "painn", 3, 64), 2, (3,)),
    Case("pushed clouds", 12, timed_model(2, "painn", 3, 64), 2, (3,)),
]


def trainer_for(case: Case) -> tuple[Trainer, Graphs]:
    dataset = benchmark_dataset(case.data, case.model)
    forces = bool(dataset.atom_targets)
    model_config = resolve_model(case.model, dataset.graphs.geometric, False, forces)
    config = Config(
        targets=(TargetConfig(dataset.graph_targets[0], readout="sum"),), training=TRAINING
    )
    torch.manual_seed(0)
    model = Model(model_config, measure_profile(dataset, model_config, config.targets))
    return Trainer(model, config, World()), dataset.graphs


def rivals_for(
    trainer: Trainer, graphs: Graphs, indices: np.ndarray
) -> dict[str, Callable[[], object]]:
    """Our step, and the baselines', whose names start with "eager" or "compiled"."""
    torch.compiler.reset()
    batch, model = graphs.batch(indices), trainer.model
    label_counts = trainer.loss.label_counts(graphs.label_counts())

    def ours() -> None:
        counts = torch.from_numpy(label_counts[indices].sum(0, np.float64))
        trainer.step(trainer.stage(graphs.batch(indices) | {"label_counts": counts}), RATE)

    for _ in range(7):
        ours()  # until it is recorded
    return {
        name: baseline_step(model, batch, route, mode)
        for name, route, mode in variants(model, batch)
    } | {"ours": ours}


def compare(case: Case) -> Iterator[Comparison]:
    (trainer, graphs), indices, model = trainer_for(case), np.arange(case.graphs), case.model
    rivals = rivals_for(trainer, graphs, indices)
    seconds, our_peak = time_in_turns(rivals), peak_memory(rivals["ours"])
    atoms, edges = (c[indices].sum() for c in (graphs.node_counts, graphs.edge_counts))
    work = (
        f"{model.conv} {model.layers} x {model.hidden}{' with attention' * model.attention}"
        f"{' on forces' * trainer.model.profile.differentiated}, "
        f"{atoms:,} atoms, {edges:,} edges, {cores(case.cores)}"
    )
    for kind, target in zip(("eager", "compiled"), case.targets, strict=False):
        best = min((name for name in rivals if name.startswith(kind)), key=seconds.__getitem__)
        peaks = peak_memory(rivals[best]), our_peak
        yield Comparison(f"step, {work}", kind, seconds[best], seconds["ours"], target, *peaks)
        if case.memory_target and kind == "eager":
            yield Comparison(f"memory, {work}", kind, *peaks, case.memory_target, in_bytes=True)


def compare_all(cases: list[Case]) -> Iterator[Comparison]:
    for case in cases:
        with threads(case.cores):
            yield from compare(case)


def run() -> Iterator[Comparison]:
    return compare_all(CASES)

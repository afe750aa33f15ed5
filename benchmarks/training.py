"""A whole training step against the same model in torch_geometric, eager and compiled.

Ours includes assembling the batch and its features. The baseline gets one batch that is
collated and featurised beforehand, so `torch.compile` sees fixed shapes.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from benchmarks.inputs import benchmark_dataset
from benchmarks.reference_attention import ROUTES
from benchmarks.reference_step import RATE, baseline_step
from benchmarks.settings import TRAINING, timed_model
from benchmarks.timing import Comparison, threads, time_in_turns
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


def compare(case: Case) -> Iterator[Comparison]:
    torch.compiler.reset()
    (trainer, graphs), indices, model = trainer_for(case), np.arange(case.graphs), case.model
    batch = graphs.batch(indices)
    routes = list(ROUTES) if model.attention else ["padded products"]
    eager = {route: baseline_step(trainer.model, batch, route) for route in routes}
    # A graph's size would be baked into the compiled code of the route that loops over graphs.
    routes = [route for route in routes if "padded" in route and len(case.targets) > 1]
    compiled = {route: baseline_step(trainer.model, batch, route, "default") for route in routes}
    label_counts = trainer.loss.label_counts(graphs.label_counts())

    def ours() -> None:
        counts = torch.from_numpy(label_counts[indices].sum(0, np.float64))
        trainer.step(graphs.batch(indices) | {"label_counts": counts}, RATE)

    seconds = time_in_turns(
        {"ours": ours, **eager, **{f"compiled {route}": step for route, step in compiled.items()}}
    )

    atoms, edges = (c[indices].sum() for c in (graphs.node_counts, graphs.edge_counts))
    work = (
        f"{model.conv} {model.layers} x {model.hidden}{' with attention' * model.attention}"
        f"{' on forces' * trainer.model.profile.differentiated}, "
        f"{atoms:,} atoms, {edges:,} edges, {'one core' if case.cores == 1 else 'two cores'}"
    )
    best_eager = min(eager, key=seconds.__getitem__)
    yield Comparison(
        f"step, {work}", "eager", seconds[best_eager], seconds["ours"], case.targets[0]
    )
    if compiled:
        best = min(seconds[f"compiled {route}"] for route in compiled)
        yield Comparison(f"step, {work}", "compiled", best, seconds["ours"], case.targets[1])


def compare_all(cases: list[Case]) -> Iterator[Comparison]:
    for case in cases:
        with threads(case.cores):
            yield from compare(case)


def run() -> Iterator[Comparison]:
    return compare_all(CASES)

"""One run, from a settled config to its folder of results."""

import contextlib
import dataclasses
import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pyhybrid.checkpoint import LAST
from pyhybrid.config import Config, TargetConfig
from pyhybrid.data import Dataset, cached_store, load_dataset, write_table
from pyhybrid.data.names import matching
from pyhybrid.data.readers import reader_for
from pyhybrid.files import write_atomically
from pyhybrid.log import log, silenced
from pyhybrid.nn import Model, graph_encoders, resolve_model
from pyhybrid.settings import to_yaml
from pyhybrid.training.folder import CONFIG, check_same_settings, claim, new_folder
from pyhybrid.training.loop import Loop
from pyhybrid.training.results import write_results
from pyhybrid.training.statistics import measure_profile
from pyhybrid.training.trainer import Trainer
from pyhybrid.training.world import World, current_world


@dataclass(frozen=True)
class Run:
    """A finished run. It stands for its folder, so `pyhybrid.load(run)` works."""

    path: Path
    config: Config
    metrics: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)


def train(config: Config, resume: bool) -> Run:
    world = current_world()
    cores = world.own_cores()
    if world.size > 1 and "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(cores)
    with silenced(not world.first), torch.random.fork_rng([]), contextlib.ExitStack() as held:
        dataset = _load(config, world)
        config = _resolve(config, dataset)
        profile = world.on_first(lambda: measure_profile(dataset, config.model, config.targets))
        torch.manual_seed(config.seed)
        model = Model(config.model, profile)
        _describe(dataset, model)

        folder = Path(config.out or world.on_first(lambda: new_folder(Path(str(config.data)))))
        world.on_first(lambda: claim(folder, resume, held))
        loop = Loop(Trainer(model, dataset.graphs, config, world), dataset, config, folder)
        if resume and world.on_first((folder / LAST).exists):
            world.on_first(lambda: check_same_settings(folder, config))
            loop.resume()
        world.on_first(lambda: _write_inputs(folder, config, dataset))
        loop.run()
        return Run(folder, config, write_results(loop, dataset))


def _load(config: Config, world: World) -> Dataset:
    # What can be wrong whatever the data are is reported before they are read.
    resolve_model(config.model, geometric=True, periodic=False)
    source, names = Path(str(config.data)), [target.name for target in config.targets]
    if not source.is_dir():
        resolve_model(config.model, reader_for(source).geometric, periodic=False)
    encoders = functools.partial(graph_encoders, config.model)
    store = world.on_first(lambda: cached_store(source, config.input, encoders, names))
    return load_dataset(store, names, encoders, config.input, config.seed)


def _resolve(config: Config, dataset: Dataset) -> Config:
    """With every choice that depends on the data made, so that it reproduces the run."""
    names = dataset.graph_targets + dataset.atom_targets
    given = {matching(target.name, names)[0]: target for target in config.targets}
    return dataclasses.replace(
        config,
        data=str(Path(str(config.data)).absolute()),
        targets=tuple(dataclasses.replace(given.get(n, TargetConfig(n)), name=n) for n in names),
        input=dataclasses.replace(config.input, cutoff=dataset.cutoff),
        model=resolve_model(config.model, dataset.graphs.geometric, dataset.graphs.periodic),
    )


def _describe(dataset: Dataset, model: Model) -> None:
    profile, config = model.profile, model.config
    kind = (
        "periodic structures"
        if profile.periodic
        else "structures"
        if profile.geometric
        else "molecules"
    )
    sizes = ", ".join(f"{len(indices):,} {name}" for name, indices in dataset.splits.items())
    log.info(f"Data: {len(dataset.graphs):,} {kind} ({sizes})")
    if dataset.skipped:
        log.info(f"Skipped {len(dataset.skipped):,} records; skipped.csv lists them all")
    for record, cause in dataset.skipped[:5]:
        log.info(f"  record {record}: {cause}")
    for target in profile.graph_targets:
        log.info(f"Target {target.name}: graph regression, {target.readout} over atoms")
    for target in profile.atom_targets:
        log.info(f"Target {target.name}: atom regression")
    attention = f"{config.heads} attention heads" if config.attention else "no attention"
    log.info(
        f"Model: scheme {config.scheme}, {config.conv} {config.layers} x {config.hidden}, "
        f"{attention}, encoders: {', '.join(config.encoders or ['none'])}; "
        f"{model.parameter_count():,} parameters"
    )


def _write_inputs(folder: Path, config: Config, dataset: Dataset) -> None:
    write_atomically(folder / CONFIG, to_yaml(config))
    if dataset.skipped:
        write_table(folder / "skipped.csv", ["record", "cause"], dataset.skipped)

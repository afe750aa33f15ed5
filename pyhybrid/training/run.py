"""One run, from a settled config to its folder of results."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pyhybrid.checkpoint import LAST
from pyhybrid.config import Config, InputConfig, ModelConfig
from pyhybrid.data import Dataset, cached_store, load_dataset, write_table
from pyhybrid.data.blocks import Source
from pyhybrid.data.items import Items, records_of
from pyhybrid.data.kinds import check_kinds
from pyhybrid.data.objects import as_list
from pyhybrid.data.readers import reader_for
from pyhybrid.data.targets import Wanted
from pyhybrid.errors import InputError
from pyhybrid.files import write_atomically
from pyhybrid.log import silenced
from pyhybrid.nn import Model, graph_encoders, resolve_model
from pyhybrid.settings import to_yaml
from pyhybrid.training.description import describe
from pyhybrid.training.folder import CONFIG, check_same_settings, claim, new_folder
from pyhybrid.training.loop import Loop, batch_size, peak_rate
from pyhybrid.training.results import write_results
from pyhybrid.training.statistics import measure_profile
from pyhybrid.training.trainer import Trainer
from pyhybrid.training.world import current_world


@dataclass(frozen=True)
class Run:
    """A finished run. It stands for its folder, so `pyhybrid.load(run)` works."""

    path: Path
    config: Config
    metrics: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)


def train(config: Config, resume: bool, items: Iterable[Any] | None = None) -> Run:
    """`items` stand in for the file `config.data`."""
    world = current_world()
    cores = world.own_cores()
    if world.size > 1 and "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(cores)
    with silenced(not world.first):
        store, targets = world.on_first(lambda: prepare(config, items))
        dataset = load(config, store, targets)
        return train_on(dataset, config, resume, None if items is None else store)


def load(config: Config, store: Path, targets: Wanted) -> Dataset:
    encoders = functools.partial(graph_encoders, config.model)
    dataset = load_dataset(store, targets, encoders, config.input, config.seed)
    _check_against(config, dataset, Path(str(config.data)))
    return dataset


def resolve_for(dataset: Dataset, config: ModelConfig) -> ModelConfig:
    graphs = dataset.graphs
    return resolve_model(
        config, graphs.geometric, graphs.periodic, dataset.differentiated, graphs.elements
    )


def train_on(
    dataset: Dataset,
    config: Config,
    resume: bool,
    store: Path | None = None,
    after_epoch: Callable[[], None] = lambda: None,
) -> Run:
    """`store` stands in the saved config for data that came from no file."""
    world, source, graphs = current_world(), Path(str(config.data)), dataset.graphs
    with torch.random.fork_rng([]), contextlib.ExitStack() as held:
        resolved = resolve_for(dataset, config.model)
        config = _resolve(config, dataset, store or source, resolved.conv)
        profile = world.on_first(lambda: measure_profile(dataset, resolved, config.targets))
        torch.manual_seed(config.seed)
        model = Model(resolved, profile)
        describe(dataset, model)

        folder = Path(config.out or world.on_first(lambda: new_folder(source)))
        world.on_first(lambda: claim(folder, resume, held))
        loop = Loop(Trainer(model, graphs, config, world), dataset, config, folder)
        if resume and world.on_first((folder / LAST).exists):
            world.on_first(lambda: check_same_settings(folder, config))
            loop.resume()
        world.on_first(lambda: _write_inputs(folder, config, dataset))
        loop.run(after_epoch)
        return Run(folder, config, write_results(loop, dataset))


def prepare(config: Config, items: Iterable[Any] | None) -> tuple[Path, Wanted]:
    """The store and the targets. What is wrong whatever the data are is reported first."""
    resolve_model(config.model, geometric=True, periodic=False)
    check_kinds(config.targets)
    targets: Wanted = config.targets
    source: Source = Path(str(config.data))
    if items is not None:
        source = Items.of(records_of(as_list(items)))
    if isinstance(source, Items):
        resolve_model(config.model, source.geometric, periodic=False)
        targets = targets or source.default_targets()
    elif not source.is_dir():
        resolve_model(config.model, reader_for(source).geometric, periodic=False)
    encoders = functools.partial(graph_encoders, config.model)
    return cached_store(source, config.input, encoders, targets), targets


def _check_against(config: Config, dataset: Dataset, source: Path) -> None:
    if dataset.graphs.geometric and config.input.cutoff not in (InputConfig.cutoff, dataset.cutoff):
        raise InputError(
            f"{source} has the cutoff {dataset.cutoff} Å; prepare it again for another"
        )
    if all(
        np.isnan(labels.values).all() for labels in dataset.labels_of(dataset.splits["validation"])
    ):
        raise InputError(f"{source}: no graph of the validation set has a label")


def _resolve(config: Config, dataset: Dataset, data: Path, conv: str | None) -> Config:
    """With the choices that depend on the data made. What follows from the scheme stays open, so
    that the saved config also serves with another."""
    return dataclasses.replace(
        config,
        data=str(data.absolute()),
        targets=tuple(labels.config for labels in dataset.targets),
        input=dataclasses.replace(config.input, cutoff=dataset.cutoff),
        model=dataclasses.replace(config.model, conv=conv),
        training=dataclasses.replace(
            config.training,
            batch_size=batch_size(config, dataset),
            learning_rate=peak_rate(config, dataset),
        ),
    )


def _write_inputs(folder: Path, config: Config, dataset: Dataset) -> None:
    write_atomically(folder / CONFIG, to_yaml(config))
    if dataset.skipped:
        write_table(folder / "skipped.csv", ["record", "cause"], dataset.skipped)

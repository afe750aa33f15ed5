"""One run, from a settled config to its folder of results."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pyhybrid.checkpoint import LAST, read_checkpoint
from pyhybrid.config import Config, InputConfig, ModelConfig
from pyhybrid.data import Dataset, cached_store, load_dataset, write_table
from pyhybrid.data.fingerprint import fingerprint
from pyhybrid.data.items import Items
from pyhybrid.data.kinds import check_kinds
from pyhybrid.data.manifest import is_store
from pyhybrid.data.shaping import with_absolute_paths
from pyhybrid.data.sources import open_source
from pyhybrid.data.targets import Wanted
from pyhybrid.datasets import absolute
from pyhybrid.devices import choose_device
from pyhybrid.errors import InputError
from pyhybrid.files import write_atomically
from pyhybrid.log import silenced
from pyhybrid.nn import Model, Profile, graph_encoders, resolve_model
from pyhybrid.ranks import World, current_world
from pyhybrid.ranks.pausing import on_signal, with_resume_hint
from pyhybrid.settings import to_yaml
from pyhybrid.training.defaults import batch_size, input_dropout, peak_rate
from pyhybrid.training.description import describe
from pyhybrid.training.folder import CONFIG, check_same_settings, claim, new_folder
from pyhybrid.training.inheritance import inherited_readouts
from pyhybrid.training.loop import Epochs, Loop
from pyhybrid.training.results import write_results
from pyhybrid.training.statistics import measure_profile
from pyhybrid.training.tensorboard import logged
from pyhybrid.training.timer import Timer
from pyhybrid.training.trainer import make_trainer
from pyhybrid.training.transfer import start_from


@dataclass(frozen=True)
class Run:
    """A finished run. It stands for its folder, so `pyhybrid.load(run)` works."""

    path: Path
    config: Config
    metrics: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    config: Config,
    resume: bool,
    items: Iterable[Any] | None = None,
    dataset: Dataset | None = None,
    watch: Callable[[Epochs], Epochs] = iter,
) -> Run:
    """`items` stand in for the file `config.data`; a `dataset` is that file, already loaded."""
    world, timer = current_world(), Timer(config.training.minutes)
    world.share_cores()
    with (
        silenced(not world.first),
        on_signal(),
        contextlib.ExitStack() as held,
    ):
        device = choose_device(config.training.device, world)
        held.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        source = Path(str(config.data))
        if dataset is None:
            dataset = load(config, *prepare(config, items, world), world)
        resolved = resolve_for(dataset, config.model)
        config = resolve(config, dataset, source if items is None else dataset.store)
        saved = world.on_first(lambda: _saved_run(config)) if resume else None
        if saved:
            identity, profile = saved["fingerprint"], Profile.from_dict(saved["model"]["profile"])
            if fingerprint(dataset, world, like=identity) != identity:
                raise InputError(f"the data have changed since {config.out} was started")
        else:
            identity = fingerprint(dataset, world)
            readouts = inherited_readouts(config.start_from, dataset)
            profile = measure_profile(dataset, resolved, readouts, world)
        torch.manual_seed(config.seed)
        if config.start_from and (config.training.freeze or not saved):
            model = start_from(config, resolved, profile)
        else:
            model = Model(resolved, profile)
        if saved:  # the optimiser restores only the weights that learn
            model.load_state_dict(saved["model"]["weights"])
        trainer = make_trainer(model.to(device), config, world)
        describe(dataset, model)

        folder = Path(config.out or world.on_first(lambda: new_folder(source)))
        world.on_first(lambda: claim(folder, resume, held))
        held.enter_context(with_resume_hint(folder))
        loop = Loop(trainer, dataset, config, folder, identity, timer)
        if saved:
            loop.resume(saved)
        world.on_first(lambda: write_inputs(folder, config, dataset))
        loop.run(lambda epochs: watch(logged(loop, epochs)))
        return Run(folder, config, write_results(loop, dataset))


def prepare(config: Config, items: Iterable[Any] | None, world: World) -> tuple[Path, Wanted]:
    """The store and the targets. What is wrong whatever the data are is reported first."""
    if items is not None and world.size > 1:  # Only the first rank's items count.
        return world.on_first(lambda: prepare(config, items, World()))
    resolve_model(config.model, geometric=True, periodic=False)
    check_kinds(config.targets)
    data = Path(str(config.data)) if items is None else Items.of(items, config.input)
    if isinstance(data, Path) and is_store(data):
        return data, config.targets
    source = open_source(data, config.input)
    resolve_model(config.model, world.on_first(lambda: source.geometric), periodic=False)
    targets: Wanted = config.targets or world.on_first(source.default_targets)
    encoders = functools.partial(graph_encoders, config.model)
    return cached_store(source, config.input, encoders, targets, world), targets


def load(config: Config, store: Path, targets: Wanted, world: World) -> Dataset:
    encoders = functools.partial(graph_encoders, config.model)
    dataset = load_dataset(store, targets, encoders, config.input, config.split_seed, world)
    _check_against(config, dataset, Path(str(config.data)))
    return dataset


def resolve_for(dataset: Dataset, config: ModelConfig) -> ModelConfig:
    graphs = dataset.sample
    return resolve_model(
        dataclasses.replace(config, input_dropout=input_dropout(config, dataset)),
        graphs.geometric,
        graphs.periodic,
        dataset.differentiated,
        graphs.elements,
        readout_is_set=any(labels.config.readout != "auto" for labels in dataset.targets),
    )


def _saved_run(config: Config) -> dict[str, Any] | None:
    folder = Path(str(config.out))
    if not (folder / LAST).exists():
        return None
    check_same_settings(folder, config)
    return read_checkpoint(folder / LAST)


def _check_against(config: Config, dataset: Dataset, source: Path) -> None:
    if dataset.sample.geometric and config.input.cutoff not in (InputConfig.cutoff, dataset.cutoff):
        raise InputError(
            f"{source} has the cutoff {dataset.cutoff} Å; prepare it again for another"
        )
    if not dataset.validated:
        raise InputError(f"{source}: no graph of the validation set has a label")


def resolve(config: Config, dataset: Dataset, data: Path) -> Config:
    """With the choices that depend on the data made. What follows from the scheme stays open, so
    that the saved config also serves with another."""
    return dataclasses.replace(
        config,
        data=absolute(data),
        start_from=config.start_from and str(Path(config.start_from).absolute()),
        targets=tuple(labels.config for labels in dataset.targets),
        input=dataclasses.replace(with_absolute_paths(config.input), cutoff=dataset.cutoff),
        model=dataclasses.replace(config.model, conv=resolve_for(dataset, config.model).conv),
        training=dataclasses.replace(
            config.training,
            batch_size=batch_size(config, dataset),
            learning_rate=peak_rate(config, dataset),
        ),
    )


def write_inputs(folder: Path, config: Config, dataset: Dataset) -> None:
    write_atomically(folder / CONFIG, to_yaml(config))
    if dataset.skipped:
        write_table(folder / "skipped.csv", ["record", "cause"], dataset.skipped)

"""The data of a search, loaded once in each process and shared by its trials."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from pyhybrid.config import Config
from pyhybrid.data import Dataset
from pyhybrid.data.targets import Wanted
from pyhybrid.devices import choose_device
from pyhybrid.nn import Model, Profile, graph_encoders
from pyhybrid.ranks import World
from pyhybrid.training.loop import Loop
from pyhybrid.training.run import load, resolve, resolve_for
from pyhybrid.training.statistics import measure_profile
from pyhybrid.training.timer import Timer
from pyhybrid.training.trainer import make_trainer


@dataclass
class Workbench:
    """All configs must have the same targets and splits."""

    store: Path
    targets: Wanted
    _dataset: Dataset | None = None
    _encodings: list[str] | None = None
    _profiles: dict[Any, Profile] = field(default_factory=dict)

    def dataset(self, config: Config) -> Dataset:
        """With the encodings of this model. Only one is held at a time."""
        encodings = [encoder.key for encoder in graph_encoders(config.model)]
        if self._dataset is None or encodings != self._encodings:
            self._dataset = None
            self._dataset, self._encodings = (
                load(config, self.store, self.targets, World()),
                encodings,
            )
        return self._dataset

    def model(self, config: Config) -> Model:
        """As a run with this config would start."""
        dataset = self.dataset(config)
        resolved = resolve_for(dataset, config.model)
        inputs = (resolved.encoders, *(self._encodings or ()), resolved.edge_embed_dim > 0)
        if inputs not in self._profiles:
            self._profiles[inputs] = measure_profile(dataset, resolved, config.targets, World())
        torch.manual_seed(config.seed)
        return Model(resolved, self._profiles[inputs])

    def loop(self, config: Config) -> Loop:
        """For `Loop.epochs`; it has no folder, and saves nothing."""
        dataset, timer = self.dataset(config), Timer(None)
        timer.saved = math.inf
        config = resolve(config, dataset, self.store)
        model = self.model(config).to(choose_device(config.training.device, World()))
        trainer = make_trainer(model, config, World())
        return Loop(trainer, dataset, config, Path(), "", timer)

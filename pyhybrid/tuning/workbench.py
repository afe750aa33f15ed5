"""The data of a search, loaded once in each process and shared by its trials."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from pyhybrid.config import Config, ModelConfig
from pyhybrid.data import Dataset
from pyhybrid.data.targets import Wanted
from pyhybrid.devices import choose_device
from pyhybrid.log import silenced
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
            self._dataset = load(config, self.store, self.targets, World())
            self._encodings = encodings
        return self._dataset

    def parameter_count(self, config: Config) -> int:
        """Without allocating the model, which may be far too large for this machine."""
        parts = self._model_and_profile(config)
        with torch.device("meta"):
            return Model(*parts).parameter_count()

    def loop(self, config: Config) -> Loop:
        """For `Loop.epochs`; it has no folder, and saves nothing."""
        dataset, timer = self.dataset(config), Timer(None)
        timer.saved = math.inf
        config = resolve(config, dataset, self.store)
        parts = self._model_and_profile(config)
        torch.manual_seed(config.seed)
        model = Model(*parts).to(choose_device(config.training.device, World()))
        return Loop(make_trainer(model, config, World()), dataset, config, Path(), "", timer)

    def _model_and_profile(self, config: Config) -> tuple[ModelConfig, Profile]:
        dataset = self.dataset(config)
        resolved = resolve_for(dataset, config.model)
        inputs = (resolved.encoders, *(self._encodings or ()), resolved.edge_embed_dim > 0)
        if inputs not in self._profiles:
            with silenced(True):
                self._profiles[inputs] = measure_profile(dataset, resolved, [])
        return resolved, self._profiles[inputs]

"""The data of a search, loaded once in each process and shared by its trials."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from pyhybrid.config import Config
from pyhybrid.data import Dataset
from pyhybrid.data.targets import Wanted
from pyhybrid.nn import Model, Profile, graph_encoders
from pyhybrid.training.run import load, resolve_for
from pyhybrid.training.statistics import measure_profile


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
            self._dataset, self._encodings = load(config, self.store, self.targets), encodings
        return self._dataset

    def model(self, config: Config) -> Model:
        """As a run with this config would start."""
        dataset = self.dataset(config)
        resolved = resolve_for(dataset, config.model)
        inputs = (resolved.encoders, *(self._encodings or ()), resolved.edge_embed_dim > 0)
        if inputs not in self._profiles:
            self._profiles[inputs] = measure_profile(dataset, resolved, config.targets)
        torch.manual_seed(config.seed)
        return Model(resolved, self._profiles[inputs])

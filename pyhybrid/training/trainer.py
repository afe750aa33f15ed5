"""Steps and evaluations of one model, spread over the ranks."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pyhybrid.config import Config
from pyhybrid.data import Graphs
from pyhybrid.errors import InputError
from pyhybrid.nn import Model
from pyhybrid.training.ddp import distribute
from pyhybrid.training.loss import LABELS, Loss
from pyhybrid.training.optimiser import Optimiser
from pyhybrid.training.world import World


class Trainer:
    def __init__(self, model: Model, graphs: Graphs, config: Config, world: World) -> None:
        self.model, self.graphs, self.world = model, graphs, world
        self.loss = Loss(model.profile, config)
        self.optimiser = Optimiser(model, config.training)
        self.forward: Callable[..., tuple[Tensor, Tensor]] = (
            distribute(model, world) if world.size > 1 else model
        )
        per_graph, per_atom = (~np.isnan(graphs.columns[name]) for name in LABELS)
        atom_counts = np.add.reduceat(per_atom, graphs.offsets["node"][:-1], dtype=np.int32)
        self.label_counts = self.loss.label_counts(np.hstack([per_graph, atom_counts]))
        # For forces the edge vectors require a gradient too, which training has no use for.
        self.learnt = self.optimiser.parameters if model.profile.differentiated else None

    def step(self, indices: np.ndarray, learning_rate: float) -> float:
        """Learn from one batch, the same on all ranks. Returns this rank's part of the loss."""
        share = self._share(indices)
        # A rank left without graphs still has to take part in the exchange of gradients.
        batch = self.graphs.batch(share if len(share) else indices[:1])
        labels = [batch[name] for name in LABELS]
        loss = self.loss(self.forward(batch), labels, self._counts(indices)) * bool(len(share))
        (loss * self.world.size).backward(inputs=self.learnt)  # DDP divides by the number of ranks
        if not self.optimiser.step(learning_rate):
            raise InputError(
                f"the loss is no longer finite at step {self.optimiser.steps + 1}; the last good "
                "weights are kept. Try a lower training.learning_rate"
            )
        return loss.item()

    def predict(self, indices: np.ndarray) -> list[Tensor]:
        """Predictions for these graphs and for their atoms, in order, on every rank."""
        share = np.array_split(indices, self.world.size)[self.world.rank]
        self.model.eval()
        with torch.inference_mode():
            mine = [[p.numpy() for p in self.model(batch)] for batch in self.graphs.batches(share)]
        self.model.train()
        batches = [pair for part in self.world.gather(mine) for pair in part]
        return [torch.from_numpy(np.concatenate(level)) for level in zip(*batches, strict=True)]

    def labels(self, indices: np.ndarray) -> list[Tensor]:
        batch = self.graphs.select(LABELS).batch(indices)
        return [batch[name] for name in LABELS]

    def loss_on(self, indices: np.ndarray) -> float:
        return self.loss(self.predict(indices), self.labels(indices), self._counts(indices)).item()

    def _counts(self, indices: np.ndarray) -> Tensor:
        return torch.from_numpy(self.label_counts[indices].sum(0, np.float64))

    def _share(self, indices: np.ndarray) -> np.ndarray:
        """Graphs are dealt out in order of size, which gives the ranks about equal work."""
        if self.world.size == 1:
            return indices
        by_size = indices[self.graphs.edge_counts[indices].argsort(kind="stable")]
        return by_size[self.world.rank :: self.world.size]

"""Steps and evaluations of one model, spread over the ranks."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from pyhybrid.config import Config
from pyhybrid.data import Batch
from pyhybrid.errors import InputError
from pyhybrid.nn import Model
from pyhybrid.ranks import World
from pyhybrid.training.ddp import distribute
from pyhybrid.training.loss import LABELS, Loss
from pyhybrid.training.optimiser import Optimiser


class Trainer:
    def __init__(self, model: Model, config: Config, world: World) -> None:
        self.model, self.world = model, world
        self.loss = Loss(model.profile, config)
        self.optimiser = Optimiser(model, config.training)
        self.forward: Callable[..., tuple[Tensor, Tensor]] = (
            distribute(model, world) if world.size > 1 else model
        )
        # For forces the edge vectors require a gradient too, which training has no use for.
        self.learnt = self.optimiser.parameters if model.profile.differentiated else None

    def step(self, batch: Batch, learning_rate: float) -> Tensor:
        """Learn from this rank's batch of the `Feed`. Returns this rank's part of the loss."""
        labels = [batch[name] for name in LABELS]
        loss = self.loss(self.forward(batch), labels, batch["label_counts"])
        (loss * self.world.size).backward(inputs=self.learnt)  # DDP divides by the number of ranks
        if not self.optimiser.step(learning_rate):
            raise InputError(
                f"the loss is no longer finite at step {self.optimiser.steps + 1}; the last good "
                "weights are kept. Try a lower training.learning_rate"
            )
        return loss.detach()

    def predict(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, tuple[Tensor, Tensor]]]:
        """Each batch, with the outputs for its graphs and for its atoms."""
        self.model.eval()
        try:
            for batch in batches:
                with torch.inference_mode():
                    outputs = self.model(batch)
                yield batch, outputs
        finally:
            self.model.train()

    def loss_on(self, batches: Iterable[Batch]) -> float:
        """Over the batches of all ranks."""
        totals = np.zeros((2, len(self.loss.columns)))
        for batch, outputs in self.predict(batches):
            labels = [batch[name] for name in LABELS]
            totals[0] += self.loss.sums(outputs, labels).numpy()
            totals[1] += torch.cat([(~level.isnan()).sum(0) for level in labels]).numpy()
        sums, by_column = self.world.add(totals)
        counts = self.loss.label_counts(by_column[None])[0]
        return self.loss.mean(torch.from_numpy(sums), torch.from_numpy(counts)).item()

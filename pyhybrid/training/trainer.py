"""Steps and evaluations of one model, spread over the ranks."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from pyhybrid.config import Config
from pyhybrid.data import Batch
from pyhybrid.data.fields import LABELS
from pyhybrid.devices import generator_of
from pyhybrid.errors import InputError
from pyhybrid.nn import Model
from pyhybrid.ranks import World
from pyhybrid.replay.cuda_graphs import Replayer
from pyhybrid.replay.padding import Packed
from pyhybrid.replay.tapes import Tapes
from pyhybrid.training.gpu_exchange import GpuExchange
from pyhybrid.training.loss import Loss
from pyhybrid.training.optimiser import Optimiser

Staged = Batch | Packed

_LARGEST_REPLAYED = 500_000  # as `Tapes` measures a batch


class Trainer:
    """On the CPU. Batches and results are on the CPU whatever the trainer; see `make_trainer`."""

    def __init__(self, model: Model, config: Config, world: World) -> None:
        self.model, self.world = model, world
        self.device = next(model.parameters()).device
        self.loss = Loss(model.profile, config, self.device)
        self.optimiser = Optimiser(model, config.training)
        self.generator = generator_of(self.device)
        self.last_loss = torch.zeros((), dtype=torch.float64, device=self.device)
        self._precision = functools.partial(
            torch.autocast,
            self.device.type,
            torch.bfloat16,
            enabled=config.training.precision == "bfloat16",
            cache_enabled=False,
        )
        self._tapes = Tapes(model, _LARGEST_REPLAYED)

    def stage(self, batch: Batch) -> Staged:
        """What can be done with a batch ahead of its step, on another thread."""
        return self._tapes.stage(batch)

    def step(self, batch: Staged, learning_rate: float) -> Tensor:
        """Learn from this rank's batch of the `Feed`. Returns this rank's part of the loss."""
        self.optimiser.start_step(learning_rate)
        self._learn(batch)
        return self.last_loss

    def check(self) -> None:
        """Raises if a step has failed. On a GPU this waits, so call it only before saving."""
        if self.optimiser.stopped:
            raise InputError(
                f"the loss is no longer finite at step {self.optimiser.good_steps + 1}; the last "
                "good weights are kept. Try a lower training.learning_rate"
            )

    def predict(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, tuple[Tensor, Tensor]]]:
        """Each batch, with the outputs for its graphs and for its atoms."""
        for batch, (per_graph, per_atom) in self._outputs(batches):
            yield batch, (per_graph.cpu(), per_atom.cpu())

    def loss_on(self, batches: Iterable[Batch]) -> float:
        """Over the batches of all ranks."""
        totals = np.zeros((2, len(self.loss.columns)))
        for batch, outputs in self._outputs(batches):
            labels = [batch[name].to(self.device) for name in LABELS]
            totals[0] += self.loss.sums(outputs, labels).cpu().numpy()
            totals[1] += torch.cat([(~batch[name].isnan()).sum(0) for name in LABELS]).numpy()
        sums, by_column = self.world.add(totals)
        counts = self.loss.label_counts(by_column[None])[0]
        return self.loss.mean(*(torch.tensor(x, device=self.device) for x in (sums, counts))).item()

    def _outputs(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, tuple[Tensor, Tensor]]]:
        self.model.eval()
        try:
            for batch in batches:
                with torch.inference_mode():
                    outputs = self.model({name: x.to(self.device) for name, x in batch.items()})
                yield batch, outputs
        finally:
            self.model.train()

    def _learn(self, batch: Staged) -> None:
        if isinstance(batch, Packed):
            self._tapes.run_on(batch, self._differentiate, self.optimiser.gradient)
        else:
            self._differentiate(batch)
        self.world.add(self.optimiser.gradient.numpy())
        self._tapes.run("update", self.optimiser.update)
        self.check()

    def _differentiate(self, batch: Batch) -> None:
        """Sets the optimiser's gradient, and `last_loss`."""
        with self._precision():
            outputs = self.model(batch)
        loss = self.loss(outputs, [batch[name] for name in LABELS], batch["label_counts"])
        self.last_loss.copy_(loss.detach())
        self.optimiser.set_gradient(torch.autograd.grad(loss, self.optimiser.parameters))


class GpuTrainer(Trainer):
    """A step only hands work to the device, and never waits for it."""

    def __init__(self, model: Model, config: Config, world: World) -> None:
        super().__init__(model, config, world)
        self.replayer = Replayer(self.device, model.edge_embedding.two_way)
        self.exchange = GpuExchange(world, self.device) if world.size > 1 else None

    def stage(self, batch: Batch) -> Staged:
        return self.replayer.stage(batch)

    def _learn(self, batch: Staged) -> None:
        packed = batch if isinstance(batch, Packed) else self.replayer.stage(batch)
        self.replayer.run_on(packed, self._differentiate, self.optimiser.gradient)
        if self.exchange:
            self.exchange.add(self.optimiser.gradient)
        self.replayer.run("update", self.optimiser.update)


def make_trainer(model: Model, config: Config, world: World) -> Trainer:
    """For the device that the model is on."""
    return (GpuTrainer if next(model.parameters()).is_cuda else Trainer)(model, config, world)

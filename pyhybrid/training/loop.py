"""Epochs: the learning-rate schedule, early stopping, and a checkpoint after each.

The rate warms up, holds, and then falls to zero over the last epochs. The state at the start of
that cool-down stays in the checkpoint. A run that is resumed with more epochs goes back to it,
and so ends with the weights of a run that had those epochs from the start.
"""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pyhybrid.checkpoint import BEST, LAST, read_checkpoint, write_checkpoint
from pyhybrid.config import Config
from pyhybrid.data import Dataset, write_table
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.tasks import TASKS
from pyhybrid.training.folder import HISTORY, METRICS
from pyhybrid.training.trainer import Trainer

_COOL_DOWN_SHARE = 0.5
_MOST_WARM_UP_STEPS = 300
_GRAPHS_PER_BATCH = 64
_ATOMS_PER_BATCH_OF_FORCES = 128


def batch_size(config: Config, dataset: Dataset) -> int:
    """Sets with forces have few frames, with many labels in each, so they take smaller batches."""
    if config.training.batch_size or not dataset.differentiated:
        return config.training.batch_size or _GRAPHS_PER_BATCH
    atoms = float(dataset.graphs.node_counts[dataset.splits["train"]].mean())
    return min(math.ceil(_ATOMS_PER_BATCH_OF_FORCES / atoms), _GRAPHS_PER_BATCH)


def peak_rate(config: Config, dataset: Dataset) -> float:
    by_kind = (TASKS[labels.config.kind].learning_rate for labels in dataset.targets)
    return config.training.learning_rate or max(by_kind)


class Loop:
    def __init__(self, trainer: Trainer, dataset: Dataset, config: Config, folder: Path) -> None:
        self.trainer, self.splits, self.folder = trainer, dataset.splits, folder
        self.config, self.seed = config.training, config.seed
        self.fingerprint = dataset.fingerprint
        self.steps_per_epoch = math.ceil(len(self.splits["train"]) / batch_size(config, dataset))
        self.peak_rate = peak_rate(config, dataset)
        self.cool_down_start = int(self.config.epochs * (1 - _COOL_DOWN_SHARE))
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Any] = {}  # the model, as of `best_epoch`
        self.before_cool_down: dict[str, Any] | None = None

    @property
    def best_epoch(self) -> int:
        return int(min(self.history, key=lambda row: row["validation_loss"])["epoch"])

    def resume(self) -> None:
        saved = self.trainer.world.on_first(lambda: read_checkpoint(self.folder / LAST))
        if saved["fingerprint"] != self.fingerprint:
            raise InputError(f"the data have changed since {self.folder} was started")
        state, self.before_cool_down = saved["state"], saved["before_cool_down"]
        if saved["epochs"] != self.config.epochs and self.before_cool_down:
            state, self.before_cool_down = self.before_cool_down, None
        if saved["epochs"] != self.config.epochs and len(state["history"]) > self.cool_down_start:
            raise InputError(
                f"{self.folder} is too far along for fewer than {saved['epochs']} epochs"
            )
        self.trainer.optimiser.restore(state["optimiser"])
        self.history, self.best = list(state["history"]), state["best"]
        log.info(f"Resuming after epoch {len(self.history)}")

    def run(self, after_epoch: Callable[[], None] = lambda: None) -> None:
        world = self.trainer.world
        for _ in self.epochs():
            world.on_first(self._save)
            after_epoch()
        world.on_first(self._save_best)  # in case a kill fell between the last epoch's two saves

    def epochs(self) -> Iterator[dict[str, float]]:
        """Train without saving, and yield each epoch's row of the history."""
        while len(self.history) < self.config.epochs:
            if self.history and len(self.history) - self.best_epoch >= self.config.patience:
                log.info(f"Stopping early: no gain since epoch {self.best_epoch}")
                break
            if len(self.history) == self.cool_down_start:
                self.before_cool_down = self._state()
            self._epoch(len(self.history))
            yield self.history[-1]

    def _epoch(self, epoch: int) -> None:
        started, trainer = time.perf_counter(), self.trainer
        # All randomness follows from the seed and the epoch, so a checkpoint need not hold any.
        generator = np.random.default_rng([self.seed, epoch])
        order = generator.permutation(self.splits["train"])
        torch.manual_seed(int(generator.integers(2**62)) + trainer.world.rank)
        # Equal batches: a last one of a few graphs would be a noisy step of full weight.
        batches = np.array_split(order, self.steps_per_epoch)
        hidden = None if trainer.world.first else True  # None: shown on a terminal only
        progress = tqdm(batches, f"Epoch {epoch + 1}", leave=False, unit="step", disable=hidden)
        loss = sum(trainer.step(batch, self._learning_rate()) for batch in progress)

        with trainer.optimiser.averaged():
            row = {
                "epoch": epoch + 1,
                "train_loss": sum(trainer.world.gather(loss)) / len(batches),
                "validation_loss": trainer.loss_on(self.splits["validation"]),
                "learning_rate": trainer.optimiser.learning_rate,
                "seconds": time.perf_counter() - started,
            }
            self.history.append(row)
            if self.best_epoch == epoch + 1:
                self.best = trainer.model.to_dict()
        log.info(
            f"Epoch {epoch + 1}/{self.config.epochs}: training loss {row['train_loss']:.4f}, "
            f"validation loss {row['validation_loss']:.4f}, {row['seconds']:.1f} s"
        )

    def _learning_rate(self) -> float:
        step = self.trainer.optimiser.steps
        warm_up = (step + 1) / min(self.steps_per_epoch, _MOST_WARM_UP_STEPS)
        epochs_left = self.config.epochs - step / self.steps_per_epoch
        cool_down = epochs_left / (self.config.epochs - self.cool_down_start)
        return self.peak_rate * min(1, warm_up) * min(1, cool_down)

    def _state(self) -> dict[str, Any]:
        optimiser = self.trainer.optimiser.state()
        return {"optimiser": optimiser, "history": list(self.history), "best": self.best}

    def _save(self) -> None:
        with self.trainer.optimiser.averaged():
            model = self.trainer.model.to_dict()
        write_checkpoint(
            self.folder / LAST,
            {
                "model": model,
                "fingerprint": self.fingerprint,
                "epochs": self.config.epochs,
                "state": self._state(),
                "before_cool_down": self.before_cool_down,
            },
        )
        (self.folder / METRICS).unlink(missing_ok=True)  # of a run that is being extended
        self._save_best()

    def _save_best(self) -> None:
        write_checkpoint(self.folder / BEST, {"model": self.best})
        rows = (row.values() for row in self.history)
        write_table(self.folder / HISTORY, list(self.history[0]), rows)

"""Epochs: the learning-rate schedule, early stopping, and checkpoints.

The rate warms up, holds, and then falls to zero over the last epochs. The state at the start of
that cool-down stays in the checkpoint. A run that is resumed with more epochs goes back to it,
and so ends with the weights of a run that had those epochs from the start.

A signal or the time budget pauses the run after a step, and it resumes with the next.
"""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pyhybrid.checkpoint import BEST, LAST, write_checkpoint
from pyhybrid.config import Config
from pyhybrid.data import Dataset, write_table
from pyhybrid.errors import InputError, Paused
from pyhybrid.log import log
from pyhybrid.ranks.pausing import on_signal
from pyhybrid.training.defaults import peak_rate
from pyhybrid.training.feed import Feed
from pyhybrid.training.folder import HISTORY, METRICS
from pyhybrid.training.order import Order
from pyhybrid.training.timer import Timer
from pyhybrid.training.trainer import Trainer

_COOL_DOWN_SHARE = 0.5
_MOST_WARM_UP_STEPS = 300
_LEAST_SECONDS_UNSAVED = 2.0  # or saving would be a large part of a small set's epochs

Epochs = Iterator[dict[str, float]]  # Rows of the history, each as its epoch ends.


@dataclasses.dataclass
class Progress:
    """Within the current epoch."""

    steps: int = 0
    loss: float = 0.0  # The sum over those steps.
    seconds: float = 0.0


class Loop:
    def __init__(
        self,
        trainer: Trainer,
        dataset: Dataset,
        config: Config,
        folder: Path,
        fingerprint: str,
        timer: Timer,
    ) -> None:
        """`config` is resolved."""
        self.trainer, self.timer = trainer, timer
        self.folder, self.fingerprint = folder, fingerprint
        self.config, self.seed = config.training, config.seed
        self.order = Order(dataset, config.training, config.seed)
        self.feed = Feed(dataset, self.order, trainer)
        self.peak_rate = peak_rate(config, dataset)
        self.cool_down_start = int(self.config.epochs * (1 - _COOL_DOWN_SHARE))
        self.history: list[dict[str, float]] = []
        self.progress = Progress()
        self.best: dict[str, Any] = {}  # the model, as of `best_epoch`
        self.before_cool_down: dict[str, Any] | None = None
        self._saved_after = ""

    @property
    def best_epoch(self) -> int:
        losses = [row["validation_loss"] for row in self.history]
        return int(np.nan_to_num(losses, nan=np.inf, posinf=np.inf).argmin()) + 1

    def resume(self, saved: dict[str, Any]) -> None:
        state, self.before_cool_down = saved["state"], saved["before_cool_down"]
        if saved["epochs"] != self.config.epochs and self.before_cool_down:
            state, self.before_cool_down = self.before_cool_down, None
        self.progress = Progress(**state.get("progress", {}))
        begun = len(state["history"]) + bool(self.progress.steps)
        if saved["epochs"] != self.config.epochs and begun > self.cool_down_start:
            raise InputError(
                f"{self.folder} is too far along for fewer than {saved['epochs']} epochs"
            )
        self.trainer.optimiser.restore(state["optimiser"])
        self.history, self.best = list(state["history"]), state["best"]
        log.info(f"Resuming after {self._position()}")

    def run(self, watch: Callable[[Epochs], Epochs] = iter) -> None:
        """Raises `Paused`, on all ranks, once it has saved an unfinished run."""
        world = self.trainer.world
        with on_signal(self.timer.signal):
            try:
                for _ in watch(self.epochs()):
                    due = time.monotonic() - self.timer.saved >= _LEAST_SECONDS_UNSAVED
                    if world.broadcast(due or len(self.history) == 1):
                        self._save()
            except InputError:  # it diverged, perhaps some epochs after the last save
                if world.first:
                    self._save_best()
                raise
            self._save()
        if any(world.gather(self.timer.signalled)):
            self._pause()
        if not np.isfinite(self.history[self.best_epoch - 1]["validation_loss"]):
            raise InputError(
                "no epoch had a finite validation loss. Try a lower training.learning_rate"
            )

    def epochs(self) -> Epochs:
        """Trains. It saves only when the timer says so."""
        while len(self.history) < self.config.epochs:
            if self.history and len(self.history) - self.best_epoch >= self.config.patience:
                log.info(f"Stopping early: no gain since epoch {self.best_epoch}")
                break
            if len(self.history) == self.cool_down_start and not self.progress.steps:
                self.before_cool_down = self._state()
            self._epoch(len(self.history))
            yield self.history[-1]

    def _epoch(self, epoch: int) -> None:
        started, trainer = time.perf_counter() - self.progress.seconds, self.trainer
        waited = self.feed.seconds_waited
        self._steps(epoch, started)
        # A long validation gives way to a signal, and is done again on resuming.
        with (
            trainer.optimiser.averaged(),
            contextlib.closing(self.feed.evaluation("validation")) as batches,
        ):
            loss = trainer.loss_on(itertools.takewhile(lambda _: not self.timer.signalled, batches))
        if any(trainer.world.gather(self.timer.signalled)):
            self._pause()
        row = {
            "epoch": epoch + 1,
            "train_loss": self.progress.loss / self.progress.steps,
            "validation_loss": loss,
            "learning_rate": trainer.optimiser.learning_rate,
            "seconds": time.perf_counter() - started,
        }
        self.history.append(row)
        self.progress = Progress()
        if self.best_epoch == epoch + 1:
            with trainer.optimiser.averaged():
                self.best = trainer.model.to_dict()
        waiting = f", {self.feed.seconds_waited - waited:.1f} of them waiting for data"
        log.info(
            f"Epoch {epoch + 1}/{self.config.epochs}: training loss {row['train_loss']:.4f}, "
            f"validation loss {row['validation_loss']:.4f}, {row['seconds']:.1f} s"
            + waiting
            * (not self.feed.dataset.held)
        )

    def _steps(self, epoch: int, started: float) -> None:
        world, progress = self.trainer.world, self.progress
        count = sum(window.step_count for window in self.order.windows(epoch))
        # All randomness follows from the seed and the step, so a checkpoint need not hold any.
        seed = int(np.random.default_rng([self.seed, epoch, world.rank, 1]).integers(2**62))
        hidden = None if world.first else True  # None: shown on a terminal only
        name, loss = f"Epoch {epoch + 1}", torch.zeros((), dtype=torch.float64)
        with contextlib.closing(self.feed.training(epoch, progress.steps)) as batches:
            for batch in tqdm(
                batches, name, count, False, initial=progress.steps, unit="step", disable=hidden
            ):
                self.trainer.generator.manual_seed(seed + progress.steps)
                rate = self._learning_rate(epoch + progress.steps / count)
                loss = loss + self.trainer.step(batch, rate)
                progress.steps += 1
                save, pause = self.timer.due(world)
                if save or pause or progress.steps == count:
                    self.trainer.check()
                    progress.loss += sum(world.gather(loss.item()))
                    progress.seconds, loss = time.perf_counter() - started, torch.zeros_like(loss)
                if pause:
                    self._pause()
                if save:
                    self._save()

    def _learning_rate(self, epochs_done: float) -> float:
        steps = self.trainer.optimiser.steps
        warm_up = (steps + 1) / min(self.order.fewest_steps, _MOST_WARM_UP_STEPS)
        cool_down = (self.config.epochs - epochs_done) / (self.config.epochs - self.cool_down_start)
        return self.peak_rate * min(1, warm_up) * min(1, cool_down)

    def _position(self) -> str:
        if self.progress.steps:
            return f"step {self.progress.steps} of epoch {len(self.history) + 1}"
        return f"epoch {len(self.history)}"

    def _pause(self) -> None:
        self._save()
        log.info(f"Paused after {self._position()}; continue with --out {self.folder} --resume")
        raise Paused

    def _state(self) -> dict[str, Any]:
        return {
            "optimiser": self.trainer.optimiser.state(),
            "history": list(self.history),
            "best": self.best,
            "progress": dataclasses.asdict(self.progress),
        }

    def _save(self) -> None:
        if self._saved_after != self._position():
            self.trainer.world.on_first(self._save_last)
            self._saved_after = self._position()
        self.timer.saved = time.monotonic()

    def _save_last(self) -> None:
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
        self._save_best()

    def _save_best(self) -> None:
        (self.folder / METRICS).unlink(missing_ok=True)  # of a run that is being extended
        if not self.history:
            return
        write_checkpoint(self.folder / BEST, {"model": self.best})
        rows = (row.values() for row in self.history)
        write_table(self.folder / HISTORY, list(self.history[0]), rows)

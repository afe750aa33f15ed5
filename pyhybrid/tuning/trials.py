"""The record of a search: a file per finished trial, and a table of them all."""

import dataclasses
import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pyhybrid.data import write_table
from pyhybrid.errors import InputError
from pyhybrid.files import write_atomically
from pyhybrid.tuning.space import Point

TRIALS, TABLE = "trials", "trials.csv"
_FEWEST_RIVALS = 3  # before a median may stop a trial


@dataclass(frozen=True)
class Trial:
    scheme: int
    number: int
    point: Point
    parameters: int | None = None
    status: Literal["running", "complete", "pruned", "out of time", "failed"] = "running"
    losses: list[float] = field(default_factory=list)  # On the validation set, by epoch.
    seconds: float = 0.0  # Of training and validating.
    charged: float = 0.0  # To the time budget: its worker's time, over the number of workers.
    error: str = ""

    @property
    def loss(self) -> float | None:
        return min(self.losses, default=None)


def save_trial(folder: Path, trial: Trial) -> None:
    path = folder / TRIALS / f"scheme-{trial.scheme}-trial-{trial.number}.json"
    write_atomically(path, json.dumps(dataclasses.asdict(trial)) + "\n")


def read_trials(folder: Path) -> list[Trial]:
    trials = []
    for path in (folder / TRIALS).glob("scheme-*.json"):
        try:
            trials.append(Trial(**json.loads(path.read_bytes())))
        except (ValueError, TypeError):
            raise InputError(f"{path} is damaged; delete it to run that trial again") from None
    return sorted(trials, key=lambda trial: (trial.scheme, trial.number))


def write_trial_table(folder: Path, trials: Sequence[Trial]) -> None:
    keys = list(dict.fromkeys(key for trial in trials for key in trial.point))
    header = ["scheme", "trial", "status", "validation_loss", *keys]

    def row(trial: Trial) -> list[object]:
        outcome = trial.scheme, trial.number, trial.status, trial.loss
        costs = trial.parameters, len(trial.losses), round(trial.seconds, 3)
        return [*outcome, *map(trial.point.get, keys), *costs, trial.error]

    rows = map(row, sorted(trials, key=lambda trial: (trial.scheme, trial.number)))
    write_table(folder / TABLE, [*header, "parameters", "epochs", "seconds", "error"], rows)


def best_trial(trials: Sequence[Trial]) -> Trial | None:
    return min((t for t in trials if t.losses), key=lambda t: (t.loss, t.number), default=None)


def pruning_bars(earlier: Sequence[Trial], epochs: int) -> dict[int, float]:
    """After a quarter and after half of its epochs, the loss that a trial must have reached."""
    bars = {}
    for epoch in {math.ceil(epochs / 4), math.ceil(epochs / 2)} - {1, epochs}:
        # The first epoch is mostly warm-up, and says little.
        rivals = [min(trial.losses[:epoch]) for trial in earlier if len(trial.losses) >= epoch]
        if len(rivals) >= _FEWEST_RIVALS:
            bars[epoch] = statistics.median(rivals)
    return bars

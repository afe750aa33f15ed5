"""What a model costs to train and to use.

Processor time is recorded beside the clock's, since other work on the machine hardly changes it.
"""

import contextlib
import itertools
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pyhybrid.files import write_atomically
from pyhybrid.training.loop import Loop
from pyhybrid.tuning.memory import PeakMemory

COSTS = "costs.json"
_MOST_TIMED_BATCHES = 8
_PASSES = 5


class TrainingMeter:
    """Adds up over the epochs of a run, through interruptions too."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / COSTS
        self.totals: dict[str, Any] = {"training_cpu_seconds": 0.0, "peak_memory_mb": None}
        if self.path.exists():
            self.totals = json.loads(self.path.read_bytes())
        self.memory = None
        with contextlib.suppress(OSError, AttributeError):  # a system that cannot tell
            self.memory = PeakMemory(torch.cuda.is_available())
        self.clock = time.process_time()

    def after_epoch(self) -> None:
        before, self.clock = self.clock, time.process_time()
        self.totals["training_cpu_seconds"] += self.clock - before
        if self.memory:
            peak = max(self.totals["peak_memory_mb"] or 0, self.memory.added() / 1e6)
            self.totals["peak_memory_mb"] = peak
        write_atomically(self.path, json.dumps(self.totals) + "\n")


def prediction_speeds(loop: Loop) -> dict[str, float]:
    """Graphs per second in the best of a few passes, from batches that are at hand."""
    with contextlib.closing(loop.feed.evaluation("validation")) as validation:
        batches = list(itertools.islice(validation, _MOST_TIMED_BATCHES))
    passes = []
    for _ in range(_PASSES):
        started = np.array([time.perf_counter(), time.process_time()])
        loop.trainer.loss_on(batches)  # which also waits for a GPU
        passes.append([time.perf_counter(), time.process_time()] - started)
    graphs = sum(len(batch["ptr"]) - 1 for batch in batches)
    by_clock, by_processor = (graphs / np.min(passes, 0).clip(1e-6)).tolist()
    return {"graphs_per_second": by_clock, "graphs_per_cpu_second": by_processor}

"""What a model costs to train and to use.

Processor time is recorded beside the clock's, since other work on the machine hardly changes it.
"""

import contextlib
import json
import time
from pathlib import Path

import numpy as np
import torch

from pyhybrid.files import write_atomically
from pyhybrid.training.trainer import Trainer
from pyhybrid.tuning.memory import PeakMemory

COSTS = "costs.json"
_MOST_TIMED_GRAPHS = 2000
_PASSES = 5


class TrainingMeter:
    """Adds up over the epochs of a run, through interruptions too."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / COSTS
        self.totals = {"training_cpu_seconds": 0.0, "peak_memory_mb": None}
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


def prediction_speeds(trainer: Trainer, indices: np.ndarray) -> dict[str, float]:
    """Graphs per second in the best of a few passes, from graphs with their encodings at hand."""
    indices = indices[:_MOST_TIMED_GRAPHS]
    passes = []
    for _ in range(_PASSES):
        started = np.array([time.perf_counter(), time.process_time()])
        trainer.predict(indices)
        passes.append([time.perf_counter(), time.process_time()] - started)
    by_clock, by_processor = (len(indices) / np.min(passes, 0).clip(1e-6)).tolist()
    return {"graphs_per_second": by_clock, "graphs_per_cpu_second": by_processor}

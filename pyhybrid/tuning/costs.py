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

from pyhybrid.files import write_atomically
from pyhybrid.training.loop import Epochs, Loop
from pyhybrid.tuning.memory import PeakMemory

COSTS = "costs.json"
_MOST_TIMED_BATCHES = 8
_PASSES = 5


def metered(folder: Path, on_gpu: bool, epochs: Epochs) -> Epochs:
    """Passes the epochs on, and keeps the cost of each in the folder, for a resumed run too."""
    costs, memory = _read(folder), None
    with contextlib.suppress(OSError, AttributeError):  # a system that cannot tell
        memory = PeakMemory(on_gpu)
    started = time.process_time()
    for row in epochs:
        costs[str(row["epoch"])] = [time.process_time() - started, memory and memory.added()]
        write_atomically(folder / COSTS, json.dumps(costs) + "\n")
        yield row
        started = time.process_time()


def training_costs(folder: Path) -> dict[str, float | None]:
    costs = _read(folder).values()
    return {
        "training_cpu_seconds": sum(seconds for seconds, _ in costs) or None,
        "peak_memory_mb": max((peak / 1e6 for _, peak in costs if peak is not None), default=None),
    }


def _read(folder: Path) -> dict[str, Any]:
    """By epoch, its CPU seconds, and the most bytes added so far."""
    return json.loads((folder / COSTS).read_bytes()) if (folder / COSTS).exists() else {}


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

"""What a worker can be asked to do. Each job is a call of one of these functions."""

import contextlib
import functools
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pyhybrid.checkpoint import BEST, read_checkpoint
from pyhybrid.config import Config
from pyhybrid.training.results import outcomes_on
from pyhybrid.training.run import train
from pyhybrid.tuning.costs import metered, prediction_speeds, training_costs
from pyhybrid.tuning.findings import Assessment
from pyhybrid.tuning.scores import score
from pyhybrid.tuning.workbench import Workbench


def run_trial(
    bench: Workbench, config: Config, bars: Mapping[int, float], seconds: float
) -> dict[str, Any]:
    """Fields of a `Trial`. It saves nothing, and never touches the test set."""
    deadline, loop = time.monotonic() + seconds, bench.loop(config)
    losses, status = [], "complete"
    for row in loop.epochs():
        if not np.isfinite(row["validation_loss"]):
            return {"status": "failed", "error": "the validation loss is not finite"}
        losses.append(row["validation_loss"])
        if min(losses) > bars.get(len(losses), np.inf):
            status = "pruned"
        elif time.monotonic() > deadline and len(losses) < config.training.epochs:
            status = "out of time"
        if status != "complete":
            break
    return {
        "status": status,
        "losses": losses,
        "parameters": loop.trainer.model.parameter_count(),
        "seconds": sum(row["seconds"] for row in loop.history),
    }


def assess(bench: Workbench, config: Config) -> Assessment:
    """An ordinary run, continued if it has begun."""
    dataset, folder, loop = bench.dataset(config), Path(str(config.out)), bench.loop(config)
    # The first step of a process loads libraries, which would count against this run.
    with contextlib.closing(loop.feed.training(0)) as batches:
        loop.trainer.step(next(batches), learning_rate=0.0)
    on_gpu = loop.trainer.device.type == "cuda"
    watch = functools.partial(metered, folder, on_gpu)
    run = train(config, resume=True, dataset=dataset, watch=watch)

    loop.trainer.model.load_state_dict(read_checkpoint(folder / BEST)["model"]["weights"])
    weights = {target.name: target.weight for target in run.config.targets}
    splits = ("validation", "test")
    outcomes = [outcomes_on(loop, split) for split in splits]
    sizes = [dataset.node_counts[dataset.splits[split]] for split in splits]
    validation, test = (score(*pair, weights) for pair in zip(outcomes, sizes, strict=True))
    costs = {
        "training_seconds": run.metrics["training_seconds"],
        **training_costs(folder),
        **prediction_speeds(loop),
    }
    return Assessment(run, costs, on_gpu, validation, test, outcomes[1], sizes[1])

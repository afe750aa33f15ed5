"""The winner of a search, and its long training."""

import itertools
import math
import time
from dataclasses import replace
from pathlib import Path

from pyhybrid.checkpoint import BEST, LAST
from pyhybrid.config import Config
from pyhybrid.log import log
from pyhybrid.ranks import World
from pyhybrid.settings import build_config, to_settings
from pyhybrid.tasks import TASKS
from pyhybrid.training.folder import CONFIG, HISTORY, METRICS, saved_settings
from pyhybrid.training.run import Run, load, train
from pyhybrid.tuning.costs import COSTS
from pyhybrid.tuning.plan import Plan
from pyhybrid.tuning.pool import Pool
from pyhybrid.tuning.searches import run_searches
from pyhybrid.tuning.space import Point
from pyhybrid.tuning.workbench import Workbench

_SUPERSEDED = "superseded"
_PLOTS = {"learning_curve", *(name for task in TASKS.values() for name in task.plots)}
_FILES_OF_A_RUN = {CONFIG, BEST, LAST, HISTORY, METRICS, COSTS, *(f"{name}.png" for name in _PLOTS)}


def find_winner(plan: Plan, pool: Pool, folder: Path) -> Config:
    """The folder of a search is also the run folder of its winner."""
    (search,) = run_searches(plan, pool, folder)
    return winner_config(plan, search.scheme, search.winner(), folder, plan.config.seed)


def train_winner(config: Config, bench: Workbench, world: World, deadline: float) -> Run:
    """An ordinary run, on all ranks and cores, continued if it has begun."""
    if math.isfinite(minutes := (deadline - time.monotonic()) / 60):
        config = replace(config, training=replace(config.training, minutes=max(minutes, 0.01)))
    return train(config, resume=True, dataset=load(config, bench.store, bench.targets, world))


def winner_config(plan: Plan, scheme: int, point: Point, folder: Path, seed: int) -> Config:
    """If more trials have found a new winner, the run of the old one is moved out of its way."""
    if (folder / CONFIG).exists():
        saved = to_settings(build_config(saved_settings(folder)))
        if any(saved[key] != value for key, value in point.items()):
            _set_aside(folder)
    return plan.config_for(scheme, point, out=folder, seed=seed % 2**32)


def _set_aside(folder: Path) -> None:
    places = (folder / _SUPERSEDED / str(number) for number in itertools.count(1))
    place = next(place for place in places if not (place / CONFIG).exists())
    place.mkdir(parents=True, exist_ok=True)
    # The config goes last, so that a kill in between leaves the rest to the next attempt.
    for path in sorted(folder.iterdir(), key=lambda path: path.name == CONFIG):
        if path.name in _FILES_OF_A_RUN or path.match("test_*predictions.csv"):
            path.rename(place / path.name)
    log.info(f"The earlier winner's run is now in {place}")

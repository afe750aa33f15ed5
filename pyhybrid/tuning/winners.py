"""The long trainings that follow the trials."""

import itertools
from pathlib import Path
from typing import Any

from pyhybrid.checkpoint import BEST, LAST
from pyhybrid.config import Config
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.reports.summary import log_test_figures
from pyhybrid.settings import build_config, read_settings, to_settings
from pyhybrid.tasks import TASKS
from pyhybrid.training.folder import CONFIG, HISTORY, METRICS
from pyhybrid.training.run import Run
from pyhybrid.tuning.costs import COSTS
from pyhybrid.tuning.plan import Plan
from pyhybrid.tuning.pool import Pool, Task
from pyhybrid.tuning.searches import run_searches
from pyhybrid.tuning.space import Point

_SUPERSEDED = "superseded"
_PLOTS = {"learning_curve", *(name for task in TASKS.values() for name in task.plots)}
_FILES_OF_A_RUN = {CONFIG, BEST, LAST, HISTORY, METRICS, COSTS, *(f"{name}.png" for name in _PLOTS)}


def search_and_retrain(plan: Plan, pool: Pool, folder: Path) -> Run:
    """The folder of a search is also the run folder of its winner."""
    (search,) = run_searches(plan, pool, folder)
    config = winner_config(plan, search.scheme, search.winner(), folder, plan.config.seed)
    log.info(f"Training it for up to {config.training.epochs} epochs; history.csv follows along")
    replies: list[Any] = []
    tasks = iter([Task("retrain", (config,), lambda *reply: replies.extend(reply))])
    pool.run(lambda: next(tasks, None))
    run, error = replies
    if error:
        raise InputError(f"the long training failed: {error}")
    log_test_figures(run.metrics["test"], run.metrics.get("test_mean"))
    log.info(f"The run is in {folder}")
    return run


def winner_config(plan: Plan, scheme: int, point: Point, folder: Path, seed: int) -> Config:
    """If more trials have found a new winner, the run of the old one is moved out of its way."""
    if (folder / CONFIG).exists():
        saved = to_settings(build_config(read_settings(folder / CONFIG)))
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

"""`tune` and `compare`: all that the `search` and `study` commands do."""

import contextlib
import math
import os
import time
from typing import TYPE_CHECKING, Any

from pyhybrid.ranks import current_world
from pyhybrid.ranks.pausing import on_signal
from pyhybrid.training.fit import take_items
from pyhybrid.tuning.plan import make_plan
from pyhybrid.tuning.workers import start_children

if TYPE_CHECKING:
    from pyhybrid.training.run import Run
    from pyhybrid.tuning.findings import Study


def tune(
    config: str | os.PathLike[str] | None = None, resume: bool = False, **settings: Any
) -> "Run":
    """Search for the best settings of one scheme, then train the winner at length.

    It takes what `fit` does, and `trials`, `trial_epochs`, `space`, `max_parameters`, `minutes`
    and `workers`. What is set here is not searched.
    """
    return _call("search", config, resume, settings)


def compare(
    config: str | os.PathLike[str] | None = None, resume: bool = False, **settings: Any
) -> "Study":
    """Tune all four schemes, and judge the encoders and attention.

    It takes what `tune` does but for `scheme`, and `seeds`.
    """
    return _call("study", config, resume, settings)


def _call(
    command: str, config: str | os.PathLike[str] | None, resume: bool, settings: dict[str, Any]
) -> Any:
    items, world = take_items(settings), current_world()
    with world.stop_together(), on_signal(), contextlib.ExitStack() as held:
        plan = world.on_first(lambda: make_plan(command, config, settings, resume))
        plan.config_for(plan.schemes[-1], {}).model.check_heads()
        deadline = time.monotonic() + 60 * (plan.config.training.minutes or math.inf)
        with start_children(world, plan) as children:
            # The children start up while this process imports torch and reads the data.
            from pyhybrid.tuning.comparison import run_study
            from pyhybrid.tuning.pool import Pool
            from pyhybrid.tuning.session import conduct, open_bench
            from pyhybrid.tuning.winners import find_winner, train_winner

            pool = Pool(children, open_bench(plan, items, world), deadline)
            if command == "study":
                return conduct(run_study, plan, pool, world, items is not None, held)
            winner = conduct(find_winner, plan, pool, world, items is not None, held)
        return train_winner(winner, pool.bench, world, deadline)

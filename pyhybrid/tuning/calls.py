"""`tune` and `compare`: all that the `search` and `study` commands do."""

import os
from typing import TYPE_CHECKING, Any

from pyhybrid.training.fit import take_items
from pyhybrid.training.world import current_world
from pyhybrid.tuning.plan import make_plan

if TYPE_CHECKING:
    from pyhybrid.training.run import Run
    from pyhybrid.tuning.comparison import Study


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
    from pyhybrid.tuning.workers import start_children

    items, world = take_items(settings), current_world()
    with world.stop_together():
        plan = world.on_first(lambda: make_plan(command, config, settings, resume))
        search = plan.search
        most = 4 * max(search.trials, search.seeds) if command == "study" else max(search.trials, 1)
        with start_children(world, search.workers, most) as children:
            # The children start up while this process imports torch and reads the data.
            from pyhybrid.tuning.comparison import run_study
            from pyhybrid.tuning.session import conduct
            from pyhybrid.tuning.winners import search_and_retrain

            work = run_study if command == "study" else search_and_retrain
            return conduct(plan, items, world, children, work)

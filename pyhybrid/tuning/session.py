"""Opens a search or a study: its store, its folder and its workers."""

import contextlib
import dataclasses
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pyhybrid.errors import InputError
from pyhybrid.files import PARTIAL
from pyhybrid.log import log, silenced
from pyhybrid.training.folder import claim, new_folder
from pyhybrid.training.run import prepare
from pyhybrid.training.world import World
from pyhybrid.tuning.plan import Plan
from pyhybrid.tuning.pool import Pool
from pyhybrid.tuning.trials import TRIALS
from pyhybrid.tuning.workbench import Workbench
from pyhybrid.tuning.workers import Child, other_ranks, relay

T = TypeVar("T")


def conduct(
    plan: Plan,
    items: Any,
    world: World,
    children: Sequence[Child],
    work: Callable[[Plan, Pool, Path], T],
) -> T:
    """The first rank does `work`, for which all ranks train. All get its result."""
    with silenced(not world.first):
        # The last scheme's store has the encodings of all.
        richest = plan.config_for(plan.schemes[-1], {})
        bench = Workbench(*world.on_first(lambda: prepare(richest, items)))

    def lead() -> T:
        with other_ranks(world) as ranks, contextlib.ExitStack() as held:
            pool = Pool([*children, *ranks], bench)
            opened, folder = _open(plan, pool, items is not None, held)
            return work(opened, pool, folder)

    if not world.first:
        relay(world, children[0])
    return world.on_first(lead)


def _open(plan: Plan, pool: Pool, of_items: bool, held: contextlib.ExitStack) -> tuple[Plan, Path]:
    config, source = plan.config_for(plan.schemes[0], {}), Path(plan.settings["data"])
    dataset = pool.bench.dataset(config)
    if plan.fingerprint not in (None, dataset.fingerprint):
        raise InputError(f"the data have changed since {config.out} was started")
    if plan.command == "study" and not len(dataset.splits["test"]):
        raise InputError(f"{source} has no test set, which a study needs for its verdict")
    sizes = ", ".join(f"{len(indices):,} {name}" for name, indices in dataset.splits.items())
    skipped = f"; skipped {len(dataset.skipped):,} records" * bool(dataset.skipped)
    log.info(
        f"Data: {sizes}{skipped}. Targets: {', '.join(t.config.name for t in dataset.targets)}"
    )
    log.info(
        f"Up to {plan.search.trials} trials of {plan.trial_epochs} epochs per scheme, "
        f"{len(pool.workers)} at a time"
    )
    folder = Path(config.out or new_folder(source))
    claim(folder / TRIALS, True, held)  # not the folder itself, which the winner's run claims
    for leftover in folder.glob(f"{PARTIAL}*"):
        shutil.rmtree(leftover)
    data = {"data": str((pool.bench.store if of_items else source).absolute())}
    return dataclasses.replace(
        plan, settings=plan.settings | data, fingerprint=dataset.fingerprint
    ), folder

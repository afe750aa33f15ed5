"""Opens a search or a study: its store, its folder and its workers."""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pyhybrid.data.fingerprint import fingerprint
from pyhybrid.devices import takes_gpu
from pyhybrid.errors import InputError
from pyhybrid.log import log, silenced
from pyhybrid.ranks import World
from pyhybrid.ranks.pausing import with_resume_hint
from pyhybrid.settings import to_settings
from pyhybrid.training.folder import MAY_MOVE, claim, new_folder, remove_leftovers
from pyhybrid.training.run import prepare, resolve
from pyhybrid.tuning.plan import Plan
from pyhybrid.tuning.pool import Pool
from pyhybrid.tuning.relays import other_ranks, relay
from pyhybrid.tuning.scores import can_score
from pyhybrid.tuning.trials import TRIALS
from pyhybrid.tuning.workbench import Workbench

T = TypeVar("T")


def open_bench(plan: Plan, items: Any, world: World) -> Workbench:
    """The last scheme's store has the encodings of all, so one serves every trial."""
    with silenced(not world.first):
        takes_gpu(plan.config.training.device, world)  # else a missing GPU would fail every trial
        return Workbench(*prepare(plan.config_for(plan.schemes[-1], {}), items, world))


def conduct(
    work: Callable[[Plan, Pool, Path], T],
    plan: Plan,
    own: Pool,
    world: World,
    of_items: bool,
    held: contextlib.ExitStack,
) -> T:
    """The first rank does `work`, with the workers of all ranks. All get its result.

    Other searches are kept out of the folder until `held` closes.
    """

    def lead() -> T:
        with other_ranks(world) as ranks:
            pool = Pool([*own.workers, *ranks], own.bench, own.deadline)
            opened, folder = _open(plan, pool, of_items, held)
            return work(opened, pool, folder)

    if not world.first:
        relay(world, own.workers[0])
    return world.on_first(lead)


def _open(plan: Plan, pool: Pool, of_items: bool, held: contextlib.ExitStack) -> tuple[Plan, Path]:
    config, source = plan.config_for(plan.schemes[0], {}), Path(plan.settings["data"])
    dataset = pool.bench.dataset(config)
    identity = fingerprint(dataset, World())
    if plan.fingerprint not in (None, identity):
        raise InputError(f"the data have changed since {config.out} was started")
    for split in ("test", "validation") if plan.command == "study" else ():
        if not can_score(dataset, split):
            raise InputError(
                f"{source} has no {split} set with labels (of both classes, for a binary target), "
                "which a study's verdict needs"
            )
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
    held.enter_context(with_resume_hint(folder))
    claim(folder / TRIALS, True, held)  # not the folder itself, which the winner's run claims
    remove_leftovers(folder)
    resolved = to_settings(resolve(config, dataset, dataset.store if of_items else source))
    paths = {key: resolved[key] for key in ("data", *MAY_MOVE) if key in plan.settings}
    return dataclasses.replace(plan, settings=plan.settings | paths, fingerprint=identity), folder

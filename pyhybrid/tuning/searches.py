"""The trials of one or of all four schemes, within their budgets."""

import dataclasses
import functools
import itertools
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pyhybrid.config import ModelConfig
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.settings import to_settings
from pyhybrid.training.run import resolve, resolve_for
from pyhybrid.tuning.bayes import import_deephyper
from pyhybrid.tuning.plan import Plan
from pyhybrid.tuning.pool import Pool, Task
from pyhybrid.tuning.proposals import Proposer
from pyhybrid.tuning.space import Choice, Point
from pyhybrid.tuning.trials import (
    TABLE,
    Trial,
    best_trial,
    pruning_bars,
    read_trials,
    save_trial,
    write_trial_table,
)

_FEWEST_RANDOM, _MOST_RANDOM = 3, 12
_FEWEST_TO_EXCHANGE = 6
_TIME_BEFORE_EXCHANGE = 0.75


class Search:
    """That of one scheme."""

    def __init__(self, plan: Plan, scheme: int, pool: Pool, folder: Path) -> None:
        self.plan, self.scheme, self.pool, self.folder = plan, scheme, pool, folder
        self.trials = {t.number: t for t in read_trials(folder) if t.scheme == scheme}
        self.started: dict[int, float] = {}  # of the running trials
        self.counts: dict[frozenset[Any], int] = {}  # of parameters
        self.exhausted = False
        # The first scheme's data are loaded already, and will do for all.
        self.dataset = dataset = pool.bench.dataset(plan.config_for(plan.schemes[0], {}))
        self.space = plan.space(scheme, dataset.sample.geometric, dataset.differentiated)
        if isinstance(convs := self.space.get("model.conv"), Choice):
            for conv in convs.values:
                resolve_for(dataset, ModelConfig(conv=conv))
        # One head divides any width; the heads that a trial gets are checked with the trial.
        config = resolve(plan.config_for(scheme, {"model.heads": 1}), dataset, folder)
        model = plan.config_for(scheme, {}).model
        self.defaults = to_settings(config) | {"model.heads": model.heads}
        random_trials = min(max(_FEWEST_RANDOM, plan.search.trials // 3), _MOST_RANDOM)
        budget, heads = plan.search.max_parameters, model.heads if model.attention else 1
        self.proposer = Proposer(self.space, config.seed, random_trials, self._count, budget, heads)

    def next_trial(self, last: int, share: float, suggestions: Sequence[Point]) -> Task | None:
        """Numbered up to `last`, and begun within this share of the time."""
        number = next(n for n in itertools.count(1) if n not in self.trials)
        budget = 60 * (self.plan.search.minutes or math.inf) / len(self.plan.schemes)
        spent = sum(t.charged for t in self.trials.values()) + sum(map(self._charge, self.started))
        if number > last or spent >= share * budget or self.exhausted or not self.space:
            return None
        began, earlier = time.monotonic(), [self.trials[n] for n in sorted(self.trials)]
        point = self.proposer.propose(number, earlier, [self.defaults, *suggestions])
        if point is None:
            log.info(f"Scheme {self.scheme}: the space holds no other model to try")
            self.exhausted = True
            return None
        self.trials[number] = Trial(self.scheme, number, point)
        self.started[number] = began
        epochs = self.plan.trial_epochs
        config = self.plan.config_for(self.scheme, point, epochs=epochs)
        bars = pruning_bars(earlier, epochs) if self.plan.search.prune else {}
        # While other schemes have some of the workers, this one's time lasts longer by the clock.
        seconds = (budget - spent) * min(len(self.plan.schemes), len(self.pool.workers))
        return Task("run_trial", (config, bars, seconds), functools.partial(self._record, number))

    def winner(self) -> Point:
        if not self.trials:
            self.proposer.within_budget({})
            return {}
        if best := best_trial(list(self.trials.values())):
            log.info(f"Scheme {self.scheme}: trial {best.number} wins, with {in_words(best.point)}")
            return best.point
        cause = self.trials[min(self.trials)].error
        raise InputError(
            f"all trials of scheme {self.scheme} failed (see {TABLE}); the first: {cause}"
        )

    def _count(self, point: Point) -> int:
        """Without a budget it only checks the model, since the first count takes seconds."""
        shape = {k: x for k, x in point.items() if k.startswith("model.") and k != "model.dropout"}
        if (key := frozenset(shape.items())) not in self.counts:
            config = self.plan.config_for(self.scheme, shape)
            budget = self.plan.search.max_parameters
            resolve_for(self.dataset, config.model)
            self.counts[key] = self.pool.bench.parameter_count(config) if budget else 0
        return self.counts[key]

    def _charge(self, number: int) -> float:
        return (time.monotonic() - self.started[number]) / len(self.pool.workers)

    def _record(self, number: int, result: Mapping[str, Any] | None, error: str) -> None:
        fields = result or {"status": "failed", "error": error}
        trial = dataclasses.replace(self.trials[number], charged=self._charge(number), **fields)
        self.trials[number] = trial
        del self.started[number]
        save_trial(self.folder, trial)
        outcome = (
            f"failed: {trial.error}" if trial.loss is None else f"validation loss {trial.loss:.4f}"
        )
        if trial.status in ("pruned", "out of time"):
            outcome += f", {trial.status} at epoch {len(trial.losses)}"
        log.info(
            f"Scheme {self.scheme}, trial {number}/{self.plan.search.trials} "
            f"({in_words(trial.point)}): {outcome}"
        )


def run_searches(plan: Plan, pool: Pool, folder: Path) -> list[Search]:
    """In a study, each scheme spends its last trials on the winners of the others. Else the luck
    of one search in finding a good learning rate would pass for a merit of its scheme."""
    searches = [Search(plan, scheme, pool, folder) for scheme in plan.schemes]
    for search in searches:
        searched = "; ".join(f"{_short(key)} {values}" for key, values in search.space.items())
        log.info(f"Scheme {search.scheme} searches {searched or 'nothing: all of it is set'}")
    if kept := sum(len(search.trials) for search in searches):
        log.info(f"Resuming with {kept} finished trials")

    def run(last: int, share: float, suggestions: Mapping[int, Sequence[Point]]) -> None:
        def next_trial() -> Task | None:
            finished = [t for s in searches for t in s.trials.values() if t.status != "running"]
            if finished:
                write_trial_table(folder, finished)
            # The fewer trials of one scheme run at once, the more each can learn from the others.
            waiting = sorted(searches, key=lambda search: len(search.started))
            tasks = (s.next_trial(last, share, suggestions.get(s.scheme, ())) for s in waiting)
            return next(filter(None, tasks), None)

        pool.run(next_trial, import_deephyper if last > _FEWEST_RANDOM else None)

    plan.save(folder)  # only now, so that a fault in the space leaves the folder free
    trials, borrowed = plan.search.trials, {}
    if len(searches) > 1 and trials >= _FEWEST_TO_EXCHANGE:
        own = trials - (len(searches) - 1)
        run(own, _TIME_BEFORE_EXCHANGE, {})
        best = (best_trial([t for t in s.trials.values() if t.number <= own]) for s in searches)
        winners = {trial.scheme: trial.point for trial in best if trial}
        borrowed = {
            s: [mine | theirs for theirs in winners.values()] for s, mine in winners.items()
        }
    run(trials, 1.0, borrowed)
    return searches


def in_words(point: Point) -> str:
    return ", ".join(f"{_short(key)} {value}" for key, value in point.items())


def _short(key: str) -> str:
    return key.partition(".")[2]

"""Chooses a scheme's next trial: a suggestion, a random point, or the optimiser's."""

import bisect
import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pyhybrid.errors import InputError
from pyhybrid.tuning.bayes import ask
from pyhybrid.tuning.space import Choice, Point, Space
from pyhybrid.tuning.trials import Trial

_KAPPAS = (0.2, 1.96, 0.8)  # in turn, so that a short search both exploits and explores
_MOST_QUESTIONS, _MOST_DRAWS = 5, 300
_WIDTH = "model.hidden"


@dataclass(frozen=True)
class Proposer:
    space: Space
    seed: int
    random_trials: int  # The optimiser takes over after this many.
    count: Callable[[Point], int]  # A model's parameters; raises InputError if it cannot be built.
    max_parameters: int | None
    heads: int = 1  # Where the space has none. They must divide the width.

    def propose(
        self, number: int, trials: Sequence[Trial], suggestions: Sequence[Point] = ()
    ) -> Point | None:
        """A point that none of `trials` has, or None if the space seems to hold no other."""
        tried, fault = [trial.point for trial in trials], None
        for candidate in self._candidates(number, trials, suggestions):
            try:
                if candidate not in tried and (point := self.within_budget(candidate)) not in tried:
                    return point
            except InputError as error:
                fault = error
        if not trials:
            raise InputError(f"found no model to try in the space: {fault}")
        return None

    def within_budget(self, point: Point) -> Point:
        """A model that is too large is narrowed until it fits, so that no draw is wasted."""
        widths, most = self.space.get(_WIDTH), self.max_parameters
        heads = point.get("model.heads", self.heads)
        options = [
            point | {_WIDTH: width}
            for width in (widths.values if isinstance(widths, Choice) and most else ())
            if width < point.get(_WIDTH, 0) and width % heads == 0
        ] + [point]
        least = self.count(options[0])
        if most is None:
            return point
        if least > most:
            raise InputError(f"a model with {least:,} parameters is over the budget of {most:,}")
        return options[bisect.bisect_right(options, most, key=self.count) - 1]

    def _candidates(
        self, number: int, trials: Sequence[Trial], suggestions: Sequence[Point]
    ) -> Iterator[Point]:
        for point in suggestions:
            if all(point.get(key) in values for key, values in self.space.items()):
                yield {key: point[key] for key in self.space}
        losses = [trial.loss for trial in trials if trial.loss is not None]
        if number > self.random_trials and len(losses) > 1:
            # A running trial counts as middling, which steers the other workers elsewhere.
            unknown = {"running": statistics.median(losses), "failed": max(losses)}
            known = [(t.point, unknown.get(t.status, t.loss or 0.0)) for t in trials]
            for attempt in range(_MOST_QUESTIONS):
                seed = random.Random(f"{self.seed} {number} {attempt}").getrandbits(31)
                yield ask(self.space, known, _KAPPAS[(number + attempt) % len(_KAPPAS)], seed)
        for attempt in range(_MOST_DRAWS):
            # Seeded by the setting and not by the scheme, so that all schemes have the same luck.
            yield {
                key: values.at(random.Random(f"{self.seed} {number} {attempt} {key}").random())
                for key, values in self.space.items()
            }

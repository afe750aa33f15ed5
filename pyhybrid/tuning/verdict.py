"""From the schemes' scores to verdicts in plain words, and a recommendation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pyhybrid.tuning.intervals import Difference, difference, standard_error
from pyhybrid.tuning.scores import Score

Scores = Mapping[int, Sequence[Score]]  # by scheme, then by seed
Finding = Literal["helps", "hurts", "mixed", "no measurable difference", "undecided"]

SCHEME_NAMES = {1: "message passing", 2: "with encoders", 3: "with attention", 4: "with both"}
# For each ingredient, the other one, and the pairs of schemes that differ in it alone.
INGREDIENTS = {
    "encoders": ("attention", ((1, 2), (3, 4))),
    "attention": ("encoders", ((1, 3), (2, 4))),
}


@dataclass(frozen=True)
class Effect:
    """What adding an ingredient does to the test error."""

    where: str
    change: Difference
    baseline: float  # The error without the ingredient.

    @property
    def percentages(self) -> tuple[float, float, float]:
        """The change and its bounds, against the baseline. No error can fall by more than all."""
        scale, change = 100 / self.baseline if self.baseline else math.nan, self.change
        return change.estimate * scale, max(change.low * scale, -100), change.high * scale


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    headline: str
    text: str
    effects: list[Effect]  # On average; then without the other ingredient, and with it.


def judge(scores: Scores) -> dict[str, Verdict]:
    return {name: _judge(name, scores) for name in INGREDIENTS}


def recommend(validation: Scores) -> tuple[int, str]:
    """The simplest scheme within one standard error of the best, and why."""
    errors = {scheme: fmean(s.error for s in scores) for scheme, scores in validation.items()}
    best, figure = min(errors, key=errors.__getitem__), validation[1][0].name
    chosen = min(
        scheme
        for scheme, error in errors.items()
        if scheme == best
        or error - errors[best] <= standard_error(validation, {scheme: 1, best: -1})
    )
    if chosen == best:
        return chosen, f"It has the lowest validation {figure}, {errors[best]:.3g}."
    return chosen, (
        f"Its validation {figure}, {errors[chosen]:.3g}, is within one standard error of the "
        f"lowest (scheme {best}, {errors[best]:.3g}), and it is the simplest scheme that is."
    )


def _judge(name: str, scores: Scores) -> Verdict:
    other, pairs = INGREDIENTS[name]
    mean, alone, together = effects = [
        _effect("on average", scores, pairs),
        _effect(f"without {other}", scores, pairs[:1]),
        _effect(f"with {other}", scores, pairs[1:]),
    ]
    subject, s = ("The encoders", "") if name == "encoders" else ("Attention", "s")
    overall = f"On average the test {scores[1][0].name} {_in_words(mean)}."
    if math.isinf(mean.change.margin):
        text = f"{overall} To tell that from chance takes two or more seeds, and test graphs."
        return Verdict("undecided", f"No verdict on {subject.lower()}", text, effects)
    each = " ".join(f"{e.where.capitalize()}, it {_in_words(e)}." for e in (alone, together))
    if alone.change.sign * together.change.sign < 0:
        headline = f"{subject} help{s} {min(effects[1:], key=lambda e: e.change.estimate).where}"
        return Verdict("mixed", f"{headline}, and hurt{s} otherwise", each, effects)
    # The pairs may speak only once their average has, or three tests would each risk a false claim.
    if not mean.change.sign:
        headline = f"{subject} make{s} no measurable difference"
        text = f"{overall} That interval holds zero; a difference within it may still exist."
        return Verdict("no measurable difference", headline, text, effects)
    finding: Finding = "helps" if mean.change.sign < 0 else "hurts"
    return Verdict(finding, f"{subject} {finding[:-1]}{s}", f"{overall} {each}", effects)


def _effect(where: str, scores: Scores, pairs: Sequence[tuple[int, int]]) -> Effect:
    weights = {
        s: sign / len(pairs) for pair in pairs for s, sign in zip(pair, (-1, 1), strict=True)
    }
    baseline = fmean(score.error for without, _ in pairs for score in scores[without])
    return Effect(where, difference(scores, weights), baseline)


def _in_words(effect: Effect) -> str:
    if not effect.baseline:
        return f"goes from 0 to {effect.change.estimate:.2g}"
    estimate, low, high = effect.percentages
    if effect.change.sign:
        low, high = sorted([abs(low), abs(high)])
        moves = f"{'falls' if estimate < 0 else 'rises'} by {abs(estimate):.1f}%"
        return f"{moves} (95% interval: {low:.1f}% to {high:.1f}%)"
    interval = f" (95% interval: {low:+.1f}% to {high:+.1f}%)" * math.isfinite(high)
    return f"differs by {estimate:+.1f}%{interval}"

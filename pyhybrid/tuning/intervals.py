"""Confidence intervals for differences between schemes, over both seeds and test graphs.

A difference, paired by seed and by graph, has two sources of chance. The variance of one is known
from a handful of seeds, and of the other from many graphs. Pooling their degrees of freedom, as
Welch does or a bootstrap implies, claims too much whenever two or three seeds happen to agree. So
each part gets Student's quantile for its own degrees of freedom (Banerjee's interval), which
keeps the level whatever their ratio.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pyhybrid.tuning.scores import Score

LEVEL = 0.95


class Difference(NamedTuple):
    estimate: float
    margin: float  # Infinite with one seed, or one sample.

    @property
    def low(self) -> float:
        return self.estimate - self.margin

    @property
    def high(self) -> float:
        return self.estimate + self.margin

    @property
    def sign(self) -> int:
        """Zero if the interval holds zero."""
        return int(self.low > 0) - int(self.high < 0)


def difference(scores: Mapping[int, Sequence[Score]], weights: Mapping[int, float]) -> Difference:
    """The weighted sum of the schemes' errors. Each has a score per seed, in the same order."""
    estimate, parts = _estimate(scores, weights)
    if any(count < 2 for _, count in parts):
        return Difference(estimate, np.inf)
    squares = (stdtrit(count - 1, (1 + LEVEL) / 2) ** 2 * variance for variance, count in parts)
    return Difference(estimate, float(sum(squares) ** 0.5))


def standard_error(scores: Mapping[int, Sequence[Score]], weights: Mapping[int, float]) -> float:
    return float(sum(variance for variance, _ in _estimate(scores, weights)[1]) ** 0.5)


def _estimate(
    scores: Mapping[int, Sequence[Score]], weights: Mapping[int, float]
) -> tuple[float, list[tuple[float, int]]]:
    """With its variance and the number of samples, for the seeds and for the graphs."""
    factors = np.array(list(weights.values()))
    by_seed = factors @ [[score.error for score in scores[scheme]] for scheme in weights]
    by_graph = factors @ [np.mean([s.influences for s in scores[scheme]], 0) for scheme in weights]
    seeds, graphs = len(by_seed), next(iter(scores.values()))[0].samples
    return float(by_seed.mean()), [
        (float(by_seed.var()) / max(seeds - 1, 1), seeds),
        (float(by_graph @ by_graph) * graphs / max(graphs - 1, 1), graphs),
    ]

"""How often a study finds a difference where there is none: `python -m benchmarks.false_verdicts`.

Simulated predictions go through the real scores and verdicts. All four schemes have the same
expected error, but each has graphs that suit it, and each training its own luck.
"""

from typing import NamedTuple

import numpy as np

from pyhybrid.nn import Target
from pyhybrid.training.results import Outcome
from pyhybrid.tuning.scores import score
from pyhybrid.tuning.verdict import judge


class Case(NamedTuple):
    """The spreads are those of the logarithm of an error."""

    graphs: int
    seed_spread: float
    graph_spread: float
    atoms: int = 1  # with a label each, and their graph's luck
    positives: int = 0  # for a binary target
    stuck: float = 0.0  # the chance that a training ends with twice the error


CASES = {
    "seeds dominate, 1,000 test graphs": Case(1000, 0.2, 0.1),
    "graphs dominate, 1,000 test graphs": Case(1000, 0.0, 1.0),
    "both alike, 200 test graphs": Case(200, 0.05, 0.5),
    "heavy tails, 20 test graphs": Case(20, 0.02, 1.5),
    "one training in five gets stuck": Case(200, 0.02, 0.1, stuck=0.2),
    "labels on 30 atoms in each of 30 graphs": Case(30, 0.0, 0.7, atoms=30),
    "AUROC with 8 positives in 200": Case(200, 0.02, 0.7, positives=8),
}


def simulate(case: Case, seeds: int, generator: np.random.Generator, gain: float = 0.0) -> dict:
    """Scores by scheme and seed. Attention truly takes the share `gain` off the errors."""
    kind = "binary" if case.positives else "regression"
    target = Target("y", "atom" if case.atoms > 1 else "mean", [], 1.0, 1.0, kind)
    sizes, rows = np.full(case.graphs, case.atoms), case.graphs * case.atoms
    labels = (np.arange(rows) < case.positives).astype(float)
    scores = {}
    for scheme in (1, 2, 3, 4):
        suited = generator.lognormal(0, case.graph_spread, case.graphs).repeat(case.atoms)
        systematic = suited * generator.normal(size=rows) * (1 - gain * (scheme >= 3))
        luck = generator.lognormal(0, case.seed_spread, (seeds, 1))
        luck *= 1 + (generator.random((seeds, 1)) < case.stuck)
        errors = luck * systematic * generator.lognormal(0, 0.2, (seeds, rows))
        outcomes = (Outcome(target, labels[:, None], labels + error) for error in errors)
        scores[scheme] = [score([outcome], sizes, {}) for outcome in outcomes]
    return scores


def claim_rate(case: Case, seeds: int, studies: int, gain: float = 0.0) -> float:
    generator = np.random.default_rng(seeds)
    verdicts = (judge(simulate(case, seeds, generator, gain))["attention"] for _ in range(studies))
    return float(np.mean([verdict.finding != "no measurable difference" for verdict in verdicts]))


def main() -> None:
    print("| Case | 2 seeds | 3 | 4 | 5 |\n|---|---|---|---|---|")
    real = ("a real gain of 20%; both alike", CASES["both alike, 200 test graphs"], 0.2)
    for name, case, gain in [*((name, case, 0.0) for name, case in CASES.items()), real]:
        rates = (f"{claim_rate(case, seeds, 2000, gain):.1%}" for seeds in (2, 3, 4, 5))
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()

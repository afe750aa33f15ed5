"""One question to DeepHyper's Bayesian optimiser.

Each question gets a new optimiser that is told every trial. So there is no state to save, and a
resumed search goes on as if it had never stopped. DeepHyper's own restart would forget the good
trials once one has failed.
"""

import math
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from pyhybrid.tuning.space import Choice, Interval, Point, Space

_CANDIDATES = 1000


def ask(space: Space, known: Sequence[tuple[Point, float]], kappa: float, seed: int) -> Point:
    """The most promising point, given the losses of others. A larger `kappa` explores more."""
    hpo = import_deephyper()
    varied = {key: d for key, d in space.items() if isinstance(d, Interval) or len(d.values) > 1}
    problem = hpo.HpProblem()
    for key, dimension in varied.items():
        problem.add_hyperparameter(_names(dimension) or (0.0, 1.0), key)
    with tempfile.TemporaryDirectory() as logs:
        optimiser = hpo.CBO(
            problem,
            random_state=seed,
            log_dir=logs,
            n_initial_points=1,
            acq_func_kwargs={"kappa": kappa, "scheduler": {"type": "constant"}},
            acq_optimizer="sampling",  # the genetic default takes seconds
            acq_optimizer_kwargs={"n_points": _CANDIDATES},
        )
        # DeepHyper maximises. Losses differ by factors, hence the logarithm.
        optimiser.tell([(_encode(varied, p), -math.log(max(loss, 1e-12))) for p, loss in known])
        (asked,) = optimiser.ask(1)
    return {
        key: str(asked[key]) if key in varied and _names(d) else d.at(float(asked.get(key, 0)))
        for key, d in space.items()
    }


def _encode(space: Space, point: Point) -> dict[str, Any]:
    return {key: point[key] if _names(d) else d.share_of(point[key]) for key, d in space.items()}


def _names(dimension: Choice | Interval) -> list[str]:
    """Names have no order. All else is a share of the way from the least to the greatest value."""
    if isinstance(dimension, Choice) and isinstance(dimension.values[0], str):
        return list(dimension.values)
    return []


def import_deephyper() -> Any:
    # Its MPI evaluator, which is of no use here, would load MPI and fail where there is none.
    unwanted = "deephyper.evaluator.mpi"
    hidden = sys.modules.setdefault(unwanted, None) is None  # type: ignore[arg-type]
    try:
        import deephyper.hpo
    finally:
        if hidden:
            del sys.modules[unwanted]
    return deephyper.hpo

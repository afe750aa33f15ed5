"""What a study finds: of each long training, and in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyhybrid.training.results import Outcome
from pyhybrid.training.run import Run
from pyhybrid.tuning.scores import Score
from pyhybrid.tuning.verdict import Verdict


@dataclass(frozen=True)
class Assessment:
    """A long training, as a study needs it."""

    run: Run
    costs: dict[str, Any]
    on_gpu: bool
    validation: Score
    test: Score
    outcomes: list[Outcome]  # On the test set.
    sizes: np.ndarray  # Of the test graphs.


Paired = Mapping[int, Sequence[Assessment]]  # by scheme, then by seed


@dataclass(frozen=True)
class Study:
    """A finished study."""

    path: Path
    rows: list[dict[str, Any]]  # Those of study.csv.
    verdicts: dict[str, Verdict]  # On "encoders" and on "attention".
    scheme: int  # The recommended one,
    reason: str
    run: Run  # and its seed with the lowest validation error.

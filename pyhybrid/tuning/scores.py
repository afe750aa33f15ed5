"""One error figure for a model over all its targets, and each graph's part in it.

A target's error is its MAE, its error rate, or 1 - AUROC. To first order, each is a sum over
independent graphs. Those terms, the influences, give the variance due to the choice of test set.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pyhybrid.data import Dataset
from pyhybrid.tasks import TASKS

if TYPE_CHECKING:
    from pyhybrid.training.results import Outcome

_NAMES = {"binary": "ranking error", "multiclass": "error rate"}


class Score(NamedTuple):
    name: str
    error: float
    influences: np.ndarray  # By graph; they add up to zero.
    samples: int  # The independent ones behind it: graphs with a label, or of the rarer class.


def can_score(dataset: Dataset, split: str) -> bool:
    """Whether some target has labels in it, and of both classes if it is binary."""
    seen: list[Any] = [False] * len(dataset.targets)
    for graphs in dataset.parts(dataset.splits[split], encoded=False):
        for i, labels in enumerate(dataset.by_target(graphs.columns)):
            known = labels[~np.isnan(labels).any(1)]
            seen[i] |= _classes(dataset.targets[i].config.kind, known).any(1)
            if seen[i].all():
                return True
    return False


def score(
    outcomes: Sequence["Outcome"], sizes: np.ndarray, weights: Mapping[str, float | None]
) -> Score:
    """The weighted mean over targets, where `can_score`. `sizes` are the graphs' atom counts."""
    parts = [(o.target, part) for o in outcomes if (part := _of_target(o, sizes))]
    if len(parts) == 1:
        return parts[0][1]
    shares = np.array([weights.get(t.name) or TASKS[t.kind].default_weight for t, _ in parts])
    # Units cannot be added, so each counts against its spread in the training set.
    shares = shares / shares.sum() / [target.spread for target, _ in parts]
    names, errors, influences, samples = zip(*(part for _, part in parts), strict=True)
    name = f"mean {names[0]}" if set(names) in ({n} for n in _NAMES.values()) else "combined error"
    return Score(name, float(shares @ errors), shares @ np.array(influences), max(samples))


def row_errors(outcome: "Outcome") -> np.ndarray:
    """By graph or atom, NaN without a label. For a binary target, that of the probability."""
    target, labels, predictions, _ = outcome
    if target.kind == "multiclass":
        return np.where(np.isnan(labels[:, 0]), np.nan, predictions.argmax(1) != labels[:, 0])
    return np.abs(predictions.reshape(labels.shape) - labels).mean(1)


def graph_of_rows(outcome: "Outcome", sizes: np.ndarray) -> np.ndarray:
    return np.arange(len(sizes)).repeat(sizes if outcome.target.per_atom else 1)


def _of_target(outcome: "Outcome", sizes: np.ndarray) -> Score | None:
    known = ~np.isnan(outcome.labels).any(1)
    graphs = graph_of_rows(outcome, sizes)[known]
    classes = _classes(outcome.target.kind, outcome.labels[known])
    if outcome.target.kind == "binary":
        errors = _misranked(outcome.predictions[known], classes[0])
    else:
        errors = row_errors(outcome)[known]
    if not (samples := min(len(np.unique(graphs[rows])) for rows in classes)):
        return None
    error = float(errors[classes[0]].mean())
    influences = sum(
        np.bincount(graphs[rows], (errors[rows] - error) / rows.sum(), len(sizes))
        for rows in classes
    )
    return Score(_NAMES.get(outcome.target.kind, "MAE"), error, np.asarray(influences), samples)


def _classes(kind: str, labels: np.ndarray) -> np.ndarray:
    """[classes, rows]: the positives and the negatives of a binary target, and else all as one."""
    return labels.T == [[1], [0]] if kind == "binary" else np.ones((1, len(labels)), bool)


def _misranked(predictions: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that lies on its wrong side (DeLong's method)."""
    shares = np.zeros(len(positive))
    for rows, sign in ((positive, -1), (~positive, 1)):
        own, others = sign * predictions[rows], np.sort(sign * predictions[~rows])
        below = others.searchsorted(own, "left") + others.searchsorted(own, "right")
        shares[rows] = below / 2 / max(len(others), 1)
    return shares

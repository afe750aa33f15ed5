"""How well probabilities rank two classes, by scikit-learn's definitions.

Importing that would add more than a second to each run.
"""

import numpy as np


class Ranking:
    """A point for each distinct probability as the threshold, from the highest down, after one
    that accepts nothing. `labels` must hold both 0 and 1."""

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        _, threshold = np.unique(-probabilities, return_inverse=True)
        accepted = np.bincount(threshold + 1).cumsum()
        true = np.bincount(threshold + 1, labels).cumsum()
        if np.isnan(probabilities).any():  # else it would pass for the lowest
            true[:] = np.nan
        self.recall = true / true[-1]
        self.false_positive_rate = (accepted - true) / (accepted[-1] - true[-1])
        self.precision = np.append(1, true[1:] / accepted[1:])

    @property
    def auroc(self) -> float:
        heights = (self.recall[1:] + self.recall[:-1]) / 2
        return float(np.diff(self.false_positive_rate) @ heights)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])


def rank(labels: np.ndarray, probabilities: np.ndarray) -> Ranking | None:
    """None without both classes."""
    return Ranking(labels, probabilities) if len(np.unique(labels)) == 2 else None

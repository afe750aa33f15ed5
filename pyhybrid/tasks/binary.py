"""Yes or no. Several such targets, with gaps, make a multi-label task."""

from typing import ClassVar

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from pyhybrid.config import TargetConfig
from pyhybrid.nn import Target
from pyhybrid.reports.metrics import binary_metrics
from pyhybrid.reports.panels import draw_precision_recall, draw_roc
from pyhybrid.tasks.base import Figures, Labels
from pyhybrid.tasks.classes import Classes, class_target, log_frequencies
from pyhybrid.tasks.column import Column

_POSITIVE_WORDS = {"true", "t", "yes", "y", "active", "positive", "pos", "toxic"}


class Binary(Classes):
    learning_rate = 5e-4  # At the usual rate, rare positives teach little beyond their share.
    pooled = True  # Else the one label that a sparse target has in a batch would swamp the step.
    averaged = ("ap", "auroc", "accuracy")
    plots: ClassVar = {"roc": draw_roc, "precision_recall": draw_precision_recall}

    def claims(self, column: Column) -> bool:
        return column.numbers.tolist() == [0, 1] or len(column.words) == 2

    def reads_text(self, column: Column) -> bool:
        return column.mostly_text

    def read(self, config: TargetConfig, column: Column) -> Labels:
        if not column.texts and set(column.numbers) <= {0, 1}:
            return Labels(config, column.per_atom, [0, 1])
        classes = column.classes()
        if len(classes) != 2:
            row = int(np.nanargmax(column.codes(classes)))
            raise column.error(row, f", one of {len(classes)} values; a binary target has two")
        if str(classes[0]).lower() in _POSITIVE_WORDS:
            classes.reverse()
        return Labels(config, column.per_atom, classes)

    def measure(self, labels: Labels, tally: np.ndarray, mean_size: float) -> Target:
        return class_target(labels, mean_size, np.diff(log_frequencies(tally)), "sigmoid")

    def penalty(self, outputs: Tensor, labels: Tensor, spreads: Tensor, loss: str) -> Tensor:
        losses = F.binary_cross_entropy_with_logits(outputs, labels.nan_to_num(), reduction="none")
        return losses.masked_fill(labels.isnan(), 0)

    def metrics(self, labels: np.ndarray, predictions: np.ndarray) -> Figures:
        return binary_metrics(labels[:, 0], predictions)

    def describe(self, target: Target) -> str:
        return f"{target.level} binary classification, the probability of {target.classes[1]!r}"

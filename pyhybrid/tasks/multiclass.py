"""One of several classes, which are texts or whole numbers."""

import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from torch import Tensor

from pyhybrid.config import TargetConfig
from pyhybrid.nn import Target
from pyhybrid.reports.metrics import multiclass_metrics
from pyhybrid.reports.panels import draw_confusion
from pyhybrid.tasks.base import Figures, Labels
from pyhybrid.tasks.classes import Classes, class_target, log_frequencies
from pyhybrid.tasks.column import Column

# Whole numbers may as well be counts, so only such a name makes classes of them.
_CLASS_NAME = re.compile(r"(.*[\W_])?(class|category)", re.IGNORECASE)


class Multiclass(Classes):
    plots: ClassVar = {"confusion": draw_confusion}

    def claims(self, column: Column) -> bool:
        return len(column.words) > 2 or (column.whole and bool(_CLASS_NAME.fullmatch(column.name)))

    def reads_text(self, column: Column) -> bool:
        return True

    def read(self, config: TargetConfig, column: Column) -> Labels:
        classes = column.classes()
        if len(classes) < 2:
            raise column.error(0, ", and there is no other class")
        return Labels(config, column.per_atom, classes)

    def measure(self, labels: Labels, tally: np.ndarray, mean_size: float) -> Target:
        return class_target(labels, mean_size, log_frequencies(tally), "softmax")

    def penalty(self, outputs: Tensor, labels: Tensor, spreads: Tensor, loss: str) -> Tensor:
        logits = outputs.unflatten(1, (labels.size(1), -1))
        chosen = logits.log_softmax(2).gather(2, labels.nan_to_num().long().unsqueeze(2))
        return -chosen.squeeze(2).masked_fill(labels.isnan(), 0)

    def metrics(self, labels: np.ndarray, predictions: np.ndarray) -> Figures:
        return multiclass_metrics(labels[:, 0], predictions)

    def describe(self, target: Target) -> str:
        listed = ", ".join(map(str, target.classes[:10])) + ", ..." * (target.width > 10)
        return f"{target.level} classification into {target.width} classes ({listed})"

    def components(self, target: Target) -> Sequence[int | str]:
        return target.classes

    def present(self, target: Target, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return {
            target.name: np.array(target.classes)[predictions.argmax(1)],
            f"{target.name}_probability": predictions,
        }

    def present_labels(self, target: Target, labels: np.ndarray) -> np.ndarray:
        codes = np.nan_to_num(labels[:, 0], nan=-1).astype(int)
        return np.array([*target.classes, None], object)[codes]

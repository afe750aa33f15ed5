"""The weighted loss over all targets. Missing labels are masked."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyhybrid.config import Config, TargetConfig
from pyhybrid.nn import Profile, Target
from pyhybrid.tasks import TASKS, Task


class _Group(NamedTuple):
    """Targets that one call penalises. Columns are None where it has all those of its level."""

    level: int
    task: Task
    loss: str
    outputs: Tensor | None
    labels: Tensor | None
    spreads: Tensor


class Loss:
    """The weighted mean over targets of each one's mean penalty, in units of its spread."""

    def __init__(
        self, profile: Profile, config: Config, device: torch.device | None = None
    ) -> None:
        tensor = functools.partial(torch.tensor, device=device)
        given = {target.name: target for target in config.targets}
        self.groups: list[_Group] = []
        columns: list[int] = []
        weights: list[float] = []
        for level, targets in enumerate((profile.graph_targets, profile.atom_targets)):
            outputs = _ranges([target.width for target in targets])
            labels = _ranges([TASKS[target.kind].label_width for target in targets])
            alike: dict[tuple[str, str, int], list[tuple[Target, range, range]]] = {}
            for target, of_outputs, of_labels in zip(targets, outputs, labels, strict=True):
                loss: str = given.get(target.name, TargetConfig("")).loss or config.training.loss
                key = target.kind, loss, target.width
                alike.setdefault(key, []).append((target, of_outputs, of_labels))
            first = len(columns)
            for (kind, loss, _), members in alike.items():
                task = TASKS[kind]
                by_label = [(target, column) for target, _, own in members for column in own]
                chosen = [c for _, own, _ in members for c in own], [c for _, c in by_label]
                picks = [tensor(part) if len(alike) > 1 else None for part in chosen]
                spreads = tensor([t.spread for t, _ in by_label], dtype=torch.float64)
                self.groups.append(_Group(level, task, loss, picks[0], picks[1], spreads))
                for target, column in by_label:
                    weight = given.get(target.name, TargetConfig("")).weight or task.default_weight
                    weights.append(weight / task.label_width)
                    columns.append(first + column)
        # The order in which it takes the columns of graph labels and atom labels side by side.
        self.columns = np.array(columns)
        self.weights = tensor(weights, dtype=torch.float64) / sum(weights)

    def label_counts(self, by_column: np.ndarray) -> np.ndarray:
        """From each graph's number of labels by column, to what it adds to `counts`."""
        counts = by_column.take(self.columns, 1).astype(np.float32)
        ends = np.cumsum([len(group.spreads) for group in self.groups])
        for group, part in zip(self.groups, np.split(counts, ends, 1), strict=False):
            if group.task.pooled:
                part[:] = part.mean(1, keepdims=True)
        return counts

    def __call__(
        self, predictions: Sequence[Tensor], labels: Sequence[Tensor], counts: Tensor
    ) -> Tensor:
        """`counts` is the sum of `label_counts` over the batch, on all ranks."""
        return self.mean(self.sums(predictions, labels), counts)

    def sums(self, predictions: Sequence[Tensor], labels: Sequence[Tensor]) -> Tensor:
        sums = []
        for group in self.groups:
            outputs, known = predictions[group.level], labels[group.level]
            if group.outputs is not None and group.labels is not None:
                outputs = outputs.index_select(1, group.outputs)
                known = known.index_select(1, group.labels)
            sums.append(group.task.penalty(outputs, known, group.spreads, group.loss).sum(0))
        return torch.cat(sums)

    def mean(self, sums: Tensor, counts: Tensor) -> Tensor:
        return sums @ (self.weights / counts.clamp(min=1))


def _ranges(widths: list[int]) -> list[range]:
    return [range(end - n, end) for n, end in zip(widths, np.cumsum(widths), strict=True)]

"""A number per graph or per atom."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyhybrid.config import TargetConfig
from pyhybrid.log import log
from pyhybrid.nn import Target
from pyhybrid.reports.metrics import regression_metrics
from pyhybrid.reports.panels import draw_parity
from pyhybrid.tasks.base import Figures, Labels, Task
from pyhybrid.tasks.column import Column
from pyhybrid.tasks.compositions import Compositions, Fit

_PENALTIES: dict[str, Callable[[Tensor], Tensor]] = {
    "mae": torch.abs,
    "mse": torch.square,
    "huber": lambda errors: F.huber_loss(errors, torch.zeros_like(errors), reduction="none"),
}
_MOST_LIKELY_CLASSES = 50
_TOTAL = re.compile(r"energ|enthalp|total|^e(_?tot|_?pot)?$|^[uhg]\d+$")
_NOT_TOTAL = re.compile(r"per.?atom|/atom|formation|gap|homo|lumo|fermi")


class Regression(Task):
    plots: ClassVar = {"parity": draw_parity}

    def claims(self, column: Column) -> bool:
        return True

    def read(self, config: TargetConfig, column: Column) -> Labels:
        few = column.whole and 1 < len(column.numbers) <= _MOST_LIKELY_CLASSES
        note = f"if its {len(column.numbers)} whole values are classes, set `kind: multiclass`"
        return Labels(config, column.per_atom, note=note * few)

    def encode(self, labels: Labels, column: Column) -> np.ndarray:
        return column.values

    def tally(self, labels: Labels, values: np.ndarray, compositions: Compositions) -> Any:
        return Fit.of(values[:, 0], compositions.of_atoms if labels.per_atom else compositions)

    def measure(self, labels: Labels, tally: Any, mean_size: float) -> Target:
        config, fit = labels.config, tally
        if labels.per_atom:
            spread = spread_of(fit.residual, fit.largest)
            return Target(
                config.name, "atom", fit.references.tolist(), spread, spread, sum_to=config.sum_to
            )
        if _is_sum(config, fit):
            too_few = fit.count <= fit.elements  # any labels would fit
            spread = spread_of(fit.deviation if too_few else fit.residual, fit.largest)
            scale = spread / mean_size**0.5
            return Target(config.name, "sum", fit.references.tolist(), spread, scale)
        spread = spread_of(fit.deviation, fit.largest)
        return Target(config.name, "mean", [], spread, spread, offsets=[fit.mean])

    def penalty(self, outputs: Tensor, labels: Tensor, spreads: Tensor, loss: str) -> Tensor:
        return _PENALTIES[loss]((outputs - labels).masked_fill(labels.isnan(), 0) / spreads)

    def metrics(self, labels: np.ndarray, predictions: np.ndarray) -> Figures:
        return regression_metrics(labels.ravel(), predictions.ravel())

    def describe(self, target: Target) -> str:
        if not target.per_atom:
            return f"graph regression, {target.readout} over atoms"
        return "atom regression" + f", summing to {target.sum_to}" * (target.sum_to is not None)


def _is_sum(config: TargetConfig, fit: Fit) -> bool:
    if config.readout != "auto":
        return config.readout == "sum"
    extensive = fit.is_extensive()
    if extensive is None:
        name = config.name.lower()
        extensive = bool(_TOTAL.search(name)) and not _NOT_TOTAL.search(name)
        log.info(
            f"The data do not show whether {config.name} grows with size. By its name it "
            f"{'does' if extensive else 'does not'}; if that is wrong, set its readout"
        )
    return extensive


def spread_of(residual: float, largest_label: float) -> float:
    """Never zero, even for a target that the references explain in full."""
    return max(residual, 1e-12 * largest_label) or 1.0

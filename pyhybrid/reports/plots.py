"""Learning curves and parity plots. Figures are drawn without pyplot, so no screen is needed."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pyhybrid.files import atomic_path

MOST_PANELS = 16
_MOST_POINTS = 20_000


def plot_learning_curve(path: Path, history: Sequence[Mapping[str, float]], best: int) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    epochs = [row["epoch"] for row in history]
    for label, key in (("training", "train_loss"), ("validation", "validation_loss")):
        axes.plot(epochs, [row[key] for row in history], ".-", markersize=3, label=label)
    axes.axvline(best, color="grey", linestyle=":", label="best epoch")
    positive = all(row["validation_loss"] > 0 for row in history)
    axes.set(xlabel="epoch", ylabel="standardised loss", yscale="log" if positive else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    _save(figure, path)


def plot_parity(path: Path, targets: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """A panel of predictions against labels for each of the first `MOST_PANELS` targets."""
    shown = list(targets.items())[:MOST_PANELS]
    columns = math.ceil(len(shown) ** 0.5)
    rows = math.ceil(len(shown) / columns)
    figure = Figure(figsize=(4.2 * columns, 4.2 * rows), layout="constrained")
    for position, (name, (labels, predictions)) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, position)
        step = len(labels) // _MOST_POINTS + 1
        axes.plot(labels[::step], predictions[::step], ".", markersize=4, alpha=0.5)
        limits = (*axes.get_xlim(), *axes.get_ylim())
        span = min(limits), max(limits)
        axes.plot(span, span, color="grey", linewidth=1, zorder=1)
        axes.set(xlabel="label", ylabel="prediction", xlim=span, ylim=span, aspect="equal")
        axes.set_title(f"{name} (test set)", parse_math=False)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=120)

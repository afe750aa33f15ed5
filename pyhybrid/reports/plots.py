"""Learning curves and grids of panels. Figures are drawn without pyplot, so no screen is needed."""

import io
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pyhybrid.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 16


def warm_up_plots() -> None:
    """A process's first plot loads matplotlib, its fonts and its parser of formulas."""
    figure = _figure(1, 1)
    figure.text(0, 0, r"$\mathdefault{2\times10^{-1}}$")
    figure.savefig(io.BytesIO(), format="png")


def plot_learning_curve(path: Path, history: Sequence[Mapping[str, float]], best: int) -> None:
    from matplotlib.ticker import MaxNLocator

    figure = _figure(6, 4)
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


def plot_panels(path: Path, panels: Mapping[str, Callable[["Axes"], None]]) -> None:
    """A panel for each of the first `MOST_PANELS` targets."""
    shown = list(panels.items())[:MOST_PANELS]
    columns = math.ceil(len(shown) ** 0.5)
    rows = math.ceil(len(shown) / columns)
    figure = _figure(4.2 * columns, 4.2 * rows)
    for position, (name, draw) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, position)
        draw(axes)
        axes.set_title(textwrap.fill(f"{name} (test set)", 36), parse_math=False)
    _save(figure, path)


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _save(figure: "Figure", path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=120)

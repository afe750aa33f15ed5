"""One target's panel in a plot. Every row has a label."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pyhybrid.reports.ranking import Ranking, rank

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Classes = Sequence[int | str]

_MOST_POINTS = 20_000
_MOST_NAMED_CLASSES = 15
_UNIT = (-0.02, 1.02)


def draw_parity(axes: "Axes", classes: Classes, labels: np.ndarray, predicted: np.ndarray) -> None:
    step = labels.size // _MOST_POINTS + 1
    axes.plot(labels[::step].ravel(), predicted[::step].ravel(), ".", markersize=4, alpha=0.5)
    limits = (*axes.get_xlim(), *axes.get_ylim())
    span = min(limits), max(limits)
    axes.axline((span[0], span[0]), slope=1, color="grey", linewidth=1, zorder=1)
    axes.locator_params(nbins=5)
    axes.set(xlabel="label", ylabel="prediction", xlim=span, ylim=span, aspect="equal")


def draw_roc(axes: "Axes", classes: Classes, labels: np.ndarray, predicted: np.ndarray) -> None:
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    if curve := _frame_curve(axes, labels, predicted):
        axes.plot(curve.false_positive_rate, curve.recall, label=f"AUROC {curve.auroc:.3f}")
        axes.plot((0, 1), (0, 1), ":", color="grey", label="chance")
        axes.legend(loc="lower right")


def draw_precision_recall(
    axes: "Axes", classes: Classes, labels: np.ndarray, predicted: np.ndarray
) -> None:
    axes.set(xlabel="recall", ylabel="precision")
    if curve := _frame_curve(axes, labels, predicted):
        axes.step(curve.recall, curve.precision, label=f"AP {curve.average_precision:.3f}")
        axes.axhline(labels.mean(), linestyle=":", color="grey", label="chance")
        axes.legend()


def _frame_curve(axes: "Axes", labels: np.ndarray, predicted: np.ndarray) -> Ranking | None:
    """Returns the curve to draw, if there is one."""
    axes.set(xlim=_UNIT, ylim=_UNIT, aspect="equal")
    if not (curve := rank(labels[:, 0], predicted)):
        axes.text(0.5, 0.5, "fewer than two classes", ha="center")
    return curve


def draw_confusion(
    axes: "Axes", classes: Classes, labels: np.ndarray, predicted: np.ndarray
) -> None:
    """Cells show counts, and are shaded by their share of the row, so rare classes show too."""
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (labels[:, 0].astype(int), predicted.argmax(1)), 1)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="prediction", ylabel="label")
    if len(classes) <= _MOST_NAMED_CLASSES:
        names = [str(name)[:20] for name in classes]
        slant = 45 if max(map(len, names)) > 3 else 0
        axes.set_xticks(range(len(classes)), names, rotation=slant, parse_math=False)
        axes.set_yticks(range(len(classes)), names, parse_math=False)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)

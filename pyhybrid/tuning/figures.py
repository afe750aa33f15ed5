"""The pictures of a study's report, as data URLs."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from pyhybrid.tasks import TASKS
from pyhybrid.tuning.findings import Paired
from pyhybrid.tuning.scores import graph_of_rows, row_errors
from pyhybrid.tuning.trials import Trial
from pyhybrid.tuning.verdict import SCHEME_NAMES, Verdict

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = {1: "#6b7280", 2: "#0072b2", 3: "#e69f00", 4: "#009e73"}
_MARKERS = {1: "o", 2: "s", 3: "^", 4: "D"}
_SIGN_COLOURS = {-1: "#14794f", 0: "#6b7280", 1: "#b3372b"}
_ROW_ERRORS = {"binary": "mean error of the probability", "multiclass": "error rate"}
_WIDTH = 10.5  # inches
_SIZE_BINS = 8


def plot_effects(verdicts: Mapping[str, Verdict], figure_name: str) -> str:
    figure, panels = _figure(2, height=2.1, sharex=True)
    for axes, (name, verdict) in zip(panels, verdicts.items(), strict=True):
        for row, effect in enumerate(verdict.effects):
            (estimate, low, high), colour = effect.percentages, _SIGN_COLOURS[effect.change.sign]
            axes.plot(estimate, row, "o" if row else "D", color=colour)
            if np.isfinite(high):
                axes.plot((low, high), (row, row), "|-", markersize=8, color=colour)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(range(len(verdict.effects)), [e.where for e in verdict.effects])
        axes.set(title=f"Adding {name}", ylim=(len(verdict.effects) - 0.5, -0.5))
        axes.set_xlabel(f"change in test {figure_name}, % (left is better)")
    return _url(figure)


def plot_costs(paired: Paired, costs: Mapping[str, str], figure_name: str) -> str:
    """`costs` gives each panel's key and label."""
    figure, panels = _figure(len(costs), sharey=True)
    for axes, (key, label) in zip(panels, costs.items(), strict=True):
        for scheme, seeds in paired.items():
            x = [one.costs[key] for one in seeds]
            y = [one.test.error for one in seeds]
            axes.plot(x, y, ".", color=COLOURS[scheme], alpha=0.5)
            axes.plot(np.median(x), np.mean(y), markersize=8, linestyle="", **_style(scheme))
        axes.set(xlabel=label, xlim=(0, axes.get_xlim()[1] * 1.08))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.7g}"))
        axes.locator_params(nbins=5)
    panels[0].set_ylabel(f"test {figure_name}")
    return _url(figure, legend_of=panels[0])


def plot_predictions(paired: Paired, position: int) -> list[str]:
    """Of one target on the first seed, in the plots that suit its kind."""
    urls = []
    for draw in TASKS[paired[1][0].outcomes[position].target.kind].plots.values():
        figure, panels = _figure(len(paired), height=3.2)
        for axes, (scheme, seeds) in zip(panels, paired.items(), strict=True):
            outcome = seeds[0].outcomes[position]
            axes.set_prop_cycle(color=[COLOURS[scheme]])
            draw(axes, outcome.target.classes, *outcome.labelled())
            axes.grid(False)
            axes.set_title(f"{scheme}: {SCHEME_NAMES[scheme]}", fontsize=10)
        spans = [axes.get_xlim() for axes in panels], [axes.get_ylim() for axes in panels]
        for axes in panels:
            axes.set(xlim=_widest(spans[0]), ylim=_widest(spans[1]))
            axes.label_outer()
        urls.append(_url(figure))
    return urls


def plot_sizes(paired: Paired, positions: Sequence[int]) -> str:
    """Errors over all seeds, in groups of about equally many graphs."""
    figure, panels = _figure(len(positions))
    sizes = paired[1][0].sizes
    edges = np.unique(np.quantile(sizes, np.linspace(0, 1, _SIZE_BINS + 1)[1:-1]))
    for axes, position in zip(panels, positions, strict=True):
        for scheme, seeds in paired.items():
            outcome = seeds[0].outcomes[position]
            errors = np.mean([row_errors(one.outcomes[position]) for one in seeds], 0)
            known = ~np.isnan(errors)
            errors, of_rows = errors[known], sizes[graph_of_rows(outcome, sizes)][known]
            bins = edges.searchsorted(of_rows)
            groups = [bins == number for number in np.unique(bins)]
            means = ([x[group].mean() for group in groups] for x in (of_rows, errors))
            axes.plot(*means, markersize=5, **_style(scheme))
        axes.set_title(outcome.target.name[:30], parse_math=False, fontsize=10)
        axes.set(xlabel="nodes in the graph", ylabel=_ROW_ERRORS.get(outcome.target.kind, "MAE"))
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _url(figure, legend_of=panels[0])


def plot_trials(trials: Mapping[int, Sequence[Trial]]) -> str:
    figure, panels = _figure(len(trials), height=2.6, sharex=True, sharey=True)
    for axes, (scheme, own) in zip(panels, trials.items(), strict=True):
        scored = [trial for trial in own if trial.losses]
        losses = np.array([trial.loss for trial in scored], float)
        numbers, colour = [trial.number for trial in scored], COLOURS[scheme]
        fills = [colour if trial.status == "complete" else "white" for trial in scored]
        axes.step(numbers, np.minimum.accumulate(losses), where="post", color=colour, linewidth=1)
        axes.scatter(numbers, losses, 24, fills, edgecolors=colour, zorder=3)
        axes.set_title(f"{scheme}: {SCHEME_NAMES[scheme]}", fontsize=10)
        axes.set_xlabel("trial")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    low, high = panels[0].get_ylim()
    if high > 10 * max(low, 0) and all(t.loss != 0 for own in trials.values() for t in own):
        panels[0].set_yscale("log")
        panels[0].yaxis.set_minor_formatter(NullFormatter())
    panels[0].set_ylabel("validation loss")
    return _url(figure)


def _widest(spans: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Keeps the direction of an axis that runs backwards."""
    low, high = float(np.min(spans)), float(np.max(spans))
    return (low, high) if spans[0][0] < spans[0][1] else (high, low)


def _style(scheme: int) -> dict[str, Any]:
    label = f"{scheme}: {SCHEME_NAMES[scheme]}"
    return {"color": COLOURS[scheme], "marker": _MARKERS[scheme], "label": label}


def _figure(columns: int, height: float = 3.3, **sharing: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH, height))
    figure.set_layout_engine("constrained", wspace=0.06)
    panels = list(figure.subplots(1, columns, squeeze=False, **sharing)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8eaed")
        axes.set_axisbelow(True)
    return figure, panels


def _url(figure: Figure, legend_of: Axes | None = None) -> str:
    if legend_of:
        entries = legend_of.get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, bbox_inches="tight")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()

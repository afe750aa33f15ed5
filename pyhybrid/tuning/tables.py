"""The tables of a study's report. Each has a row per scheme, and cells of plain text."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pyhybrid.reports.summary import MOST_LISTED
from pyhybrid.tuning.findings import Paired

_FIGURES = {
    "mse": ("MSE ↓", min),
    "mae": ("MAE ↓", min),
    "rmse": ("RMSE ↓", min),
    "pearson_r": ("Pearson r ↑", max),
    "auroc": ("AUROC ↑", max),
    "ap": ("AP ↑", max),
    "accuracy": ("Accuracy ↑", max),
}
_SPELLINGS = {"painn": "PaiNN", "schnet": "SchNet", "dimenet": "DimeNet"}
_SETTINGS = {"conv": "Convolution", "edge_embed_dim": "Edge embedding"}


class Column(NamedTuple):
    title: str
    cells: dict[int, str]  # By scheme.
    best: int | None = None


def configuration_table(rows: Sequence[Mapping[str, Any]]) -> list[Column]:
    """`rows` are those of study.csv, where the settings stand between seed and parameters."""
    first = {row["scheme"]: row for row in rows if "parameters" in row}
    keys = list(first[1])
    return [
        Column(
            _SETTINGS.get(key, key.replace("_", " ").capitalize()),
            {scheme: _setting(row[key]) for scheme, row in first.items()},
        )
        for key in keys[keys.index("seed") + 1 : keys.index("parameters") + 1]
    ]


def metric_tables(paired: Paired) -> dict[str, list[Column]]:
    """By target. Where there is a mean over many targets, that alone."""
    metrics = {scheme: [one.run.metrics for one in seeds] for scheme, seeds in paired.items()}
    example = metrics[1][0]
    parts: dict[str, Callable[[Any], Any]] = {}
    if (count := example.get("test_mean", {}).get("targets", 0)) > 1:
        parts[f"Mean over {count} targets"] = lambda of_run: of_run["test_mean"]
    if count <= 4:
        for name in list(example["test"])[:MOST_LISTED]:
            parts[name] = lambda of_run, name=name: of_run["test"][name]  # type: ignore[misc]
    return {
        title: [
            _spreads(label, {s: [part(m)[key] for m in ms] for s, ms in metrics.items()}, better)
            for key, (label, better) in _FIGURES.items()
            if key in part(example)
        ]
        for title, part in parts.items()
    }


def cost_table(paired: Paired, titles: Mapping[str, str]) -> list[Column]:
    """Medians over the seeds."""
    epochs = {s: [one.run.metrics["epochs"] for one in seeds] for s, seeds in paired.items()}
    columns = [Column("Epochs", {s: f"{statistics.median(x):g}" for s, x in epochs.items()})]
    for key, title in titles.items():
        medians = median_costs(paired, key).items()
        columns.append(Column(title, {s: f"{x:,.{int(x < 100)}f}" for s, x in medians}))
    return columns


def median_costs(paired: Paired, key: str) -> dict[int, float]:
    return {s: statistics.median(one.costs[key] for one in seeds) for s, seeds in paired.items()}


def _setting(value: Any) -> str:
    if isinstance(value, str):
        return _SPELLINGS.get(value, value.upper())
    return f"{value:,.10g}" if type(value) in (int, float) else str(value)


def _spreads(title: str, values: Mapping[int, list[Any]], better: Callable[..., int]) -> Column:
    """The mean and the standard deviation, to the digits that the latter leaves meaningful."""
    defined = {scheme: seeds for scheme, seeds in values.items() if None not in seeds}
    means = {scheme: statistics.fmean(seeds) for scheme, seeds in defined.items()}
    deviations = {s: statistics.stdev(seeds) for s, seeds in defined.items() if len(seeds) > 1}
    largest = max(map(abs, means.values()), default=0) or 1
    finest = max(statistics.median(deviations.values() or [largest / 100]), largest / 1e4)
    digits = max(0, 1 - math.floor(math.log10(finest)))
    cells = dict.fromkeys(values, "undefined")
    for scheme, mean in means.items():
        spread = f" ± {deviations[scheme]:,.{digits}f}" if deviations else ""
        cells[scheme] = f"{mean:,.{digits}f}{spread}"
    return Column(title, cells, better(means, key=means.get, default=None))

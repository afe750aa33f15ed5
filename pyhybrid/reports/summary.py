"""Means over targets, and the figures in the log."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from pyhybrid.log import log

MOST_LISTED = 16  # targets in the log


def mean_figures(
    figures: Mapping[str, Mapping[str, Any]], averaged: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """`averaged` names the figures of each target. One that lacks any of them is left out."""
    members = [name for name, keys in averaged.items() if keys]
    if not members:
        return {}
    left_out = [name for name in members if None in map(figures[name].get, averaged[name])]
    means = {}
    for key in dict.fromkeys(key for name in members for key in averaged[name]):
        values = [figures[n][key] for n in members if key in averaged[n] and n not in left_out]
        means[key] = statistics.fmean(values) if values else None
    return {**means, "targets": len(members) - len(left_out), "left_out": left_out}


def log_test_figures(
    figures: Mapping[str, Mapping[str, Any]], mean: Mapping[str, Any] | None
) -> None:
    for name in list(figures)[:MOST_LISTED]:
        log.info(f"Test {name}: {_in_words(figures[name])}")
    if len(figures) > MOST_LISTED:
        log.info(f"metrics.json has the other {len(figures) - MOST_LISTED} targets")
    if mean and mean["targets"] > 1:
        log.info(f"Test mean over {mean['targets']} targets: {_in_words(mean)}")
    if mean and (names := mean["left_out"]):
        listed = ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
        log.info(f"Left out of the mean, with fewer than two classes in the test set: {listed}")


def _in_words(figures: Mapping[str, Any]) -> str:
    shown = (f"{key} {x:.4g}" for key, x in figures.items() if isinstance(x, float))
    return ", ".join(shown) or "no labels"

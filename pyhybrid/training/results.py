"""Evaluates the best weights, and writes the metrics, test predictions and plots."""

import functools
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from pyhybrid.assistant import hand_over
from pyhybrid.data import Dataset, write_table
from pyhybrid.data.fields import LABELS
from pyhybrid.deploy.domain import out_of_domain
from pyhybrid.deploy.presentation import table_columns
from pyhybrid.files import write_atomically
from pyhybrid.log import log
from pyhybrid.nn import Outputs, Target
from pyhybrid.nn.committee import LOWER, UPPER
from pyhybrid.reports import plots
from pyhybrid.reports.summary import log_test_figures, mean_figures
from pyhybrid.tasks import TASKS
from pyhybrid.training.calibration import interval_figures
from pyhybrid.training.folder import METRICS
from pyhybrid.training.loop import Loop


class Outcome(NamedTuple):
    target: Target
    labels: np.ndarray
    predictions: np.ndarray
    error_bars: Mapping[str, np.ndarray] = {}  # of a committee, by name

    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        known = ~np.isnan(self.labels).any(1)
        return self.labels[known], self.predictions[known]

    def figures(self) -> dict[str, Any]:
        figures = TASKS[self.target.kind].metrics(*self.labelled())
        lower, upper = (self.error_bars.get(self.target.name + end) for end in (LOWER, UPPER))
        if lower is None or upper is None:
            return figures
        return figures | interval_figures(self.labels.ravel(), lower.ravel(), upper.ravel())


class _Part(NamedTuple):
    """One batch. Only its labels and predictions stay in memory."""

    labels: list[np.ndarray]
    outputs: list[np.ndarray]
    flags: list[str]


def write_results(loop: Loop, dataset: Dataset) -> dict[str, Any]:
    trainer = loop.trainer
    trainer.model.load_state_dict(loop.best["weights"])
    predicted = {split: _predict(loop, split) for split in ("validation", "test")}

    def write() -> dict[str, Any]:
        curve = loop.folder / "learning_curve.png"
        drawn = hand_over(plots.plot_learning_curve, curve, loop.history, loop.best_epoch)
        outcomes = {split: _outcomes(loop, parts) for split, parts in predicted.items()}
        flags = [flag for part in predicted["test"] for flag in part.flags]
        facts = {
            "parameters": trainer.model.parameter_count(),
            "encoders": list(trainer.model.config.encoders or ()),
            "epochs": len(loop.history),
            "best_epoch": loop.best_epoch,
            "training_seconds": sum(row["seconds"] for row in loop.history),
        }
        return report(loop.folder, dataset, outcomes, flags, facts, [drawn])

    metrics = trainer.world.on_first(write)
    log_results(loop.folder, metrics)
    return metrics


def report(
    folder: Path,
    dataset: Dataset,
    outcomes: dict[str, list[Outcome]],
    flags: list[str],
    facts: dict[str, Any],
    drawings: Sequence[Callable[[], None]] = (),
) -> dict[str, Any]:
    """Writes and returns the metrics. `outcomes` are by split, and `flags` of the test set.
    `drawings` are further plots that were handed over."""
    drawings = [*drawings, *_start_plots(folder, outcomes["test"])]
    metrics = facts | {"skipped_records": len(dataset.skipped)}
    for split, of_split in outcomes.items():
        figures = metrics[split] = {o.target.name: o.figures() for o in of_split}
        averaged = {o.target.name: TASKS[o.target.kind].averaged for o in of_split}
        if mean := mean_figures(figures, averaged):
            metrics[f"{split}_mean"] = mean
    if outcomes["test"]:
        _write_predictions(folder, dataset, outcomes["test"], flags)
    for finish in drawings:
        finish()
    write_atomically(folder / METRICS, json.dumps(metrics, indent=2) + "\n")
    return metrics


def log_results(folder: Path, metrics: dict[str, Any]) -> None:
    log_test_figures(metrics["test"], metrics.get("test_mean"))
    log.info(f"The run is in {folder}")


def outcomes_on(loop: Loop, split: str) -> list[Outcome]:
    return _outcomes(loop, _predict(loop, split))


def _predict(loop: Loop, split: str) -> list[_Part]:
    """In order, on the first rank alone."""
    trainer = loop.trainer
    mine = [
        _Part(
            [batch[name].numpy() for name in LABELS],
            [level.numpy() for level in outputs],
            out_of_domain(trainer.model, batch) if split == "test" else [],
        )
        for batch, outputs in trainer.predict(loop.feed.evaluation(split))
    ]
    return [part for parts in trainer.world.collect(mine) for part in parts]


def _outcomes(loop: Loop, parts: list[_Part]) -> list[Outcome]:
    if not parts:
        return []
    profile, levels = loop.trainer.model.profile, range(len(LABELS))
    labels = {LABELS[i]: np.concatenate([part.labels[i] for part in parts]) for i in levels}
    outputs = [torch.from_numpy(np.concatenate([p.outputs[i] for p in parts])) for i in levels]
    predictions = Outputs(profile)(*outputs)
    return [
        Outcome(target, values, predictions[target.name].numpy())
        for target, values in zip(profile.targets, loop.feed.dataset.by_target(labels), strict=True)
    ]


def _start_plots(folder: Path, outcomes: list[Outcome]) -> list[Callable[[], None]]:
    panels: dict[Path, dict[str, Any]] = {}
    for outcome in outcomes:
        target, (labels, predicted) = outcome.target, outcome.labelled()
        for name, draw in TASKS[target.kind].plots.items():
            panel = functools.partial(
                draw, classes=target.classes, labels=labels, predicted=predicted
            )
            panels.setdefault(folder / f"{name}.png", {})[target.name] = panel
    return [hand_over(plots.plot_panels, path, own) for path, own in panels.items()]


def _write_predictions(
    folder: Path, dataset: Dataset, outcomes: list[Outcome], flags: list[str]
) -> None:
    if flagged := sum(map(bool, flags)):
        log.info(f"{flagged} test graphs hold an unseen element or category; see out_of_domain")
    for name, per_atom in (("test_predictions.csv", False), ("test_atom_predictions.csv", True)):
        if chosen := [outcome for outcome in outcomes if outcome.target.per_atom == per_atom]:
            tables = _tables(dataset, chosen, flags)
            first = next(tables)
            rows = (
                row
                for table in itertools.chain([first], tables)
                for row in zip(*(values for _, values in table), strict=True)
            )
            write_table(folder / name, [heading for heading, _ in first], rows)


def _tables(
    dataset: Dataset, outcomes: list[Outcome], flags: list[str]
) -> Iterator[list[tuple[str, Any]]]:
    """Named columns, a block of the store at a time. The outcomes are all of one level."""
    test, per_atom = dataset.splits["test"], outcomes[0].target.per_atom
    first_graph = first_row = 0
    for records, names in dataset.identify(test):
        sizes = dataset.node_counts[test[first_graph:][: len(names)]]
        graphs = np.arange(len(names)).repeat(sizes if per_atom else 1)
        atoms = np.arange(len(graphs)) - graphs.searchsorted(graphs) + 1
        columns: list[tuple[str, Any]] = [
            ("record", records[graphs]),
            ("name", [names[graph] for graph in graphs]),
            *[("atom", atoms)] * per_atom,
            ("out_of_domain", [flags[first_graph + graph] for graph in graphs]),
        ]
        rows = slice(first_row, first_row + len(graphs))
        for target, labels, predictions, error_bars in outcomes:
            task = TASKS[target.kind]
            given = table_columns(target, {target.name: task.present_labels(target, labels[rows])})
            bars = {name: values[rows] for name, values in error_bars.items()}
            predicted = table_columns(target, task.present(target, predictions[rows]) | bars)
            columns += [*given.items(), *((f"pred_{k}", x) for k, x in predicted.items())]
        yield columns
        first_graph, first_row = first_graph + len(names), rows.stop

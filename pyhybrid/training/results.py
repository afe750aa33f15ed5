"""Evaluates the best weights, and writes the metrics, test predictions and plots."""

import functools
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyhybrid.data import Dataset, write_table
from pyhybrid.deploy.domain import out_of_domain
from pyhybrid.deploy.presentation import table_columns
from pyhybrid.files import write_atomically
from pyhybrid.log import log
from pyhybrid.nn import Outputs, Target
from pyhybrid.reports.summary import log_test_figures, mean_figures
from pyhybrid.tasks import TASKS
from pyhybrid.training.folder import METRICS
from pyhybrid.training.loop import Loop
from pyhybrid.training.trainer import Trainer


class Outcome(NamedTuple):
    target: Target
    labels: np.ndarray
    predictions: np.ndarray

    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        known = ~np.isnan(self.labels).any(1)
        return self.labels[known], self.predictions[known]


def write_results(loop: Loop, dataset: Dataset) -> dict[str, Any]:
    trainer = loop.trainer
    trainer.model.load_state_dict(loop.best["weights"])
    outcomes = {split: predict_split(trainer, dataset, split) for split in ("validation", "test")}

    def write() -> dict[str, Any]:
        metrics: dict[str, Any] = {"parameters": trainer.model.parameter_count()}
        for split, of_split in outcomes.items():
            figures = {o.target.name: TASKS[o.target.kind].metrics(*o.labelled()) for o in of_split}
            metrics[split] = figures
            averaged = {o.target.name: TASKS[o.target.kind].averaged for o in of_split}
            if mean := mean_figures(figures, averaged):
                metrics[f"{split}_mean"] = mean
        metrics |= {
            "encoders": list(trainer.model.config.encoders or ()),
            "epochs": len(loop.history),
            "best_epoch": loop.best_epoch,
            "training_seconds": sum(row["seconds"] for row in loop.history),
            "skipped_records": len(dataset.skipped),
        }
        _write_plots(loop, outcomes["test"])
        if outcomes["test"]:
            _write_predictions(loop.folder, trainer, dataset, outcomes["test"])
        write_atomically(loop.folder / METRICS, json.dumps(metrics, indent=2) + "\n")
        return metrics

    metrics = trainer.world.on_first(write)
    log_test_figures(metrics["test"], metrics.get("test_mean"))
    log.info(f"The run is in {loop.folder}")
    return metrics


def predict_split(trainer: Trainer, dataset: Dataset, split: str) -> list[Outcome]:
    indices, profile = dataset.splits[split], trainer.model.profile
    if not len(indices):
        return []
    predictions = Outputs(profile)(*trainer.predict(indices))
    return [
        Outcome(target, labels.values, predictions[target.name].numpy())
        for target, labels in zip(profile.targets, dataset.labels_of(indices), strict=True)
    ]


def _write_plots(loop: Loop, outcomes: list[Outcome]) -> None:
    from pyhybrid.reports.plots import plot_learning_curve, plot_panels

    plot_learning_curve(loop.folder / "learning_curve.png", loop.history, loop.best_epoch)
    plots: dict[str, dict[str, Any]] = {}
    for outcome in outcomes:
        target, (labels, predicted) = outcome.target, outcome.labelled()
        for name, draw in TASKS[target.kind].plots.items():
            panel = functools.partial(draw, target=target, labels=labels, predicted=predicted)
            plots.setdefault(name, {})[target.name] = panel
    for name, panels in plots.items():
        plot_panels(loop.folder / f"{name}.png", panels)


def _write_predictions(
    folder: Path, trainer: Trainer, dataset: Dataset, outcomes: list[Outcome]
) -> None:
    test = dataset.splits["test"]
    batches = dataset.graphs.batches(test)
    flags = [flag for batch in batches for flag in out_of_domain(trainer.model, batch)]
    if flagged := sum(map(bool, flags)):
        log.info(f"{flagged} test graphs hold an unseen element or category; see out_of_domain")

    def write(name: str, per_atom: bool, graph_of_row: np.ndarray, **more: np.ndarray) -> None:
        columns: list[tuple[str, Any]] = [
            ("record", dataset.records[test][graph_of_row]),
            ("name", [dataset.names[index] for index in test[graph_of_row]]),
            *more.items(),
            ("out_of_domain", [flags[graph] for graph in graph_of_row]),
        ]
        for target, labels, predictions in outcomes:
            if target.per_atom == per_atom:
                task = TASKS[target.kind]
                given = table_columns(target, {target.name: task.present_labels(target, labels)})
                predicted = table_columns(target, task.present(target, predictions))
                columns += [*given.items(), *((f"pred_{k}", x) for k, x in predicted.items())]
        header, values = zip(*columns, strict=True)
        write_table(folder / name, header, zip(*values, strict=True))

    if dataset.graph_targets:
        write("test_predictions.csv", False, np.arange(len(test)))
    if dataset.atom_targets:
        sizes = dataset.graphs.node_counts[test]
        atoms = np.concatenate([np.arange(1, size + 1) for size in sizes])
        write("test_atom_predictions.csv", True, np.arange(len(test)).repeat(sizes), atom=atoms)

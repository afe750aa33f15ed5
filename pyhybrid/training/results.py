"""Evaluates the best weights, and writes the metrics, test predictions and plots."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pyhybrid.data import Dataset, write_table
from pyhybrid.deploy.domain import out_of_domain
from pyhybrid.files import write_atomically
from pyhybrid.log import log
from pyhybrid.reports.metrics import regression_metrics
from pyhybrid.training.loop import Loop
from pyhybrid.training.trainer import Trainer

# Labels and predictions by target.
Outcomes = dict[str, tuple[np.ndarray, np.ndarray]]


def write_results(loop: Loop, dataset: Dataset) -> dict[str, Any]:
    trainer = loop.trainer
    trainer.model.load_state_dict(loop.best["weights"])
    outcomes = {split: _outcomes(trainer, dataset, split) for split in ("validation", "test")}
    metrics: dict[str, Any] = {
        "parameters": trainer.model.parameter_count(),
        **{
            split: {name: regression_metrics(*pair) for name, pair in by_target.items()}
            for split, by_target in outcomes.items()
        },
        "epochs": len(loop.history),
        "best_epoch": loop.best_epoch,
        "training_seconds": sum(row["seconds"] for row in loop.history),
        "skipped_records": len(dataset.skipped),
    }

    def write() -> None:
        from pyhybrid.reports.plots import plot_learning_curve, plot_parity

        plot_learning_curve(loop.folder / "learning_curve.png", loop.history, loop.best_epoch)
        if outcomes["test"]:
            plot_parity(loop.folder / "parity.png", outcomes["test"])
            _write_predictions(loop.folder, trainer, dataset, outcomes["test"])
        write_atomically(loop.folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")

    trainer.world.on_first(write)
    for name, figures in metrics["test"].items():
        shown = ", ".join(f"{key} {x:.4g}" for key, x in figures.items() if isinstance(x, float))
        log.info(f"Test {name}: {shown or 'no labels'}")
    log.info(f"The run is in {loop.folder}")
    return metrics


def _outcomes(trainer: Trainer, dataset: Dataset, split: str) -> Outcomes:
    indices = dataset.splits[split]
    if not len(indices):
        return {}
    names = dataset.graph_targets, dataset.atom_targets
    return {
        name: (labels[:, column].numpy(), predictions[:, column].numpy())
        for level, labels, predictions in zip(
            names, trainer.labels(indices), trainer.predict(indices), strict=True
        )
        for column, name in enumerate(level)
    }


def _write_predictions(
    folder: Path, trainer: Trainer, dataset: Dataset, outcomes: Outcomes
) -> None:
    test = dataset.splits["test"]
    batches = dataset.graphs.batches(test)
    flags = [flag for batch in batches for flag in out_of_domain(trainer.model, batch)]
    if flagged := sum(map(bool, flags)):
        log.info(f"{flagged} test graphs hold an unseen element or category; see out_of_domain")

    def write(name: str, targets: list[str], graph_of_row: np.ndarray, **more: np.ndarray) -> None:
        columns: dict[str, Any] = {
            "record": dataset.records[test][graph_of_row],
            "name": [dataset.names[index] for index in test[graph_of_row]],
            **more,
            "out_of_domain": [flags[graph] for graph in graph_of_row],
        }
        header = [*columns, *(f"{prefix}{t}" for t in targets for prefix in ("", "pred_"))]
        values = [*columns.values(), *(column for t in targets for column in outcomes[t])]
        write_table(folder / name, header, zip(*values, strict=True))

    if dataset.graph_targets:
        write("test_predictions.csv", dataset.graph_targets, np.arange(len(test)))
    if dataset.atom_targets:
        sizes = dataset.graphs.node_counts[test]
        atoms = np.concatenate([np.arange(1, size + 1) for size in sizes])
        graph_of_row = np.arange(len(test)).repeat(sizes)
        write("test_atom_predictions.csv", dataset.atom_targets, graph_of_row, atom=atoms)

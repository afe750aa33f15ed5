"""Figures of merit, in the targets' own units. One that is not defined is None."""

import numpy as np

from pyhybrid.reports.ranking import rank


def regression_metrics(labels: np.ndarray, predictions: np.ndarray) -> dict[str, float | None]:
    if not len(labels):
        return dict.fromkeys(("mae", "mse", "rmse", "pearson_r")) | {"count": 0}
    errors = predictions - labels
    mse = float(np.mean(errors**2))
    varies = np.ptp(labels) > 0 and np.ptp(predictions) > 0
    return {
        "mae": float(np.abs(errors).mean()),
        "mse": mse,
        "rmse": mse**0.5,
        "pearson_r": float(np.corrcoef(labels, predictions)[0, 1]) if varies else None,
        "count": len(labels),
    }


def binary_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    ranking = rank(labels, probabilities)
    return {
        "ap": ranking.average_precision if ranking else None,
        "auroc": ranking.auroc if ranking else None,
        **_accuracy(labels, probabilities > 0.5),
    }


def multiclass_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    return _accuracy(labels, probabilities.argmax(1))


def _accuracy(labels: np.ndarray, classes: np.ndarray) -> dict[str, float | None]:
    accuracy = float(np.mean(labels == classes)) if len(labels) else None
    return {"accuracy": accuracy, "count": len(labels)}

"""Figures of merit, in the targets' own units. One that is not defined is None."""

import numpy as np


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
    from sklearn.metrics import average_precision_score, roc_auc_score

    both = len(np.unique(labels)) == 2
    return {
        "ap": float(average_precision_score(labels, probabilities)) if both else None,
        "auroc": float(roc_auc_score(labels, probabilities)) if both else None,
        **_accuracy(labels, probabilities > 0.5),
    }


def multiclass_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    return _accuracy(labels, probabilities.argmax(1))


def _accuracy(labels: np.ndarray, classes: np.ndarray) -> dict[str, float | None]:
    accuracy = float(np.mean(labels == classes)) if len(labels) else None
    return {"accuracy": accuracy, "count": len(labels)}

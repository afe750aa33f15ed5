"""Figures of merit, in the targets' own units."""

import numpy as np


def regression_metrics(labels: np.ndarray, predictions: np.ndarray) -> dict[str, float | None]:
    """Over the samples that have a label. A figure that is not defined is None."""
    known = ~np.isnan(labels)
    labels, predictions = labels[known], predictions[known]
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

"""Predictions as the user gets them: by name, and as the columns of a table."""

from collections.abc import Mapping

import numpy as np

from pyhybrid.nn import Target
from pyhybrid.tasks import TASKS


def table_columns(target: Target, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """An array with several columns is split, as into `stress_xx` or `colour_probability_red`."""
    components = TASKS[target.kind].components(target)
    columns = {}
    for name, values in arrays.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            parts = components or range(values.shape[1])
            columns |= {f"{name}_{part}": x for part, x in zip(parts, values.T, strict=True)}
    return columns

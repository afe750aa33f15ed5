"""Intervals from a committee's spread, by split conformal prediction."""

import math

import numpy as np

from pyhybrid.nn.committee import Interval

COVERAGE = 0.9


def calibrate(errors: np.ndarray, spreads: np.ndarray) -> Interval | None:
    """From held-out errors, which are NaN where there is no label. None if there are too few.

    A few members may agree by chance, so the typical spread is a floor under each one.
    """
    known = ~np.isnan(errors)
    errors, spreads = abs(errors[known]), spreads[known]
    rank = math.ceil(COVERAGE * (len(errors) + 1))
    if rank > len(errors):
        return None
    floor = float(np.median(spreads)) or 1.0
    return Interval(float(np.sort(errors / np.hypot(spreads, floor))[rank - 1]), floor)


def interval_figures(labels: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, float]:
    known = ~np.isnan(labels)
    if not known.any():
        return {}
    inside = (lower <= labels) & (labels <= upper)
    return {"coverage": float(inside[known].mean()), "width": float((upper - lower)[known].mean())}

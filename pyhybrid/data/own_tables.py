"""The tables that pyhybrid writes, which are never taken for data or labels unasked."""

import csv
import posixpath
from collections.abc import Mapping

from pyhybrid.data.text import File

PREDICTED, ERROR = "pred_", "error"
_OF_RUNS = ("history.csv", "skipped.csv", "test_predictions.csv", "test_atom_predictions.csv")


def holds_predictions(file: File) -> bool:
    """Whether `predict` wrote it."""
    if file.suffix not in (".csv", ".tsv"):
        return False
    rows = csv.reader(file.lines("replace"), delimiter="\t" if file.suffix == ".tsv" else ",")
    try:
        header = next(rows, [])
    except csv.Error:
        return False
    return header[-1:] == [ERROR] and any(name.startswith(PREDICTED) for name in header)


def is_result(name: str, folder: Mapping[str, File]) -> bool:
    """Whether `train` or `predict` wrote this file of the folder."""
    parent, own = posixpath.split(name)
    of_run = own in _OF_RUNS and posixpath.join(parent, "config.yaml") in folder
    return of_run or holds_predictions(folder[name])

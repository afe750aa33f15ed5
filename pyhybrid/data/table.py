"""Writing results as a table."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pyhybrid.data.cells import is_number
from pyhybrid.data.text import format_suffix, open_text
from pyhybrid.files import atomic_path


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Stream rows to a CSV file (tabs for .tsv), which appears only when it is complete.

    Floats keep all their digits. None and NaN give an empty cell.
    """
    delimiter = "\t" if format_suffix(path) == ".tsv" else ","
    with atomic_path(path) as scratch, open_text(scratch, "wt", "utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return ""
    text = str(value)
    # A spreadsheet would run such text as a formula.
    if text.lstrip().startswith(("=", "+", "-", "@")) and not all(map(is_number, text.split())):
        return f"'{text}"
    return text

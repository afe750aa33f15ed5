"""Predictions as a table."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyhybrid.data import write_table
from pyhybrid.data.own_tables import ERROR, PREDICTED, holds_predictions
from pyhybrid.data.text import File
from pyhybrid.deploy.presentation import table_columns
from pyhybrid.deploy.results import Results, Writer, identified


def _write(out: Path, results: Results) -> None:
    """The cell of an atom target lists the atoms' values. Frames may bring new keys at any point,
    so rows wait in a temporary file until the header is known."""
    added: dict[str, list[Any]] = {}
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile("w+") as spool:
        for block, screened, predictions in results:
            own = list(map(identified, block.records))
            columns |= dict.fromkeys(name for cells in own for name in cells)
            for target, arrays in predictions:
                for name, values in table_columns(target, arrays).items():
                    cells = screened.by_record(
                        target, values if target.per_atom else values.tolist()
                    )
                    if target.per_atom:
                        cells = [atoms if atoms is None else str(atoms.tolist()) for atoms in cells]
                    added[PREDICTED + name] = cells
            added[ERROR] = screened.errors
            given = [[cells.get(name, "") for cells in own] for name in columns]
            print(json.dumps([given, list(added.values())]), file=spool)

        def rows() -> Iterator[tuple[Any, ...]]:
            spool.seek(0)
            for given, values in map(json.loads, spool):
                blanks = [[""] * len(values[-1])] * (len(columns) - len(given))
                yield from zip(*given, *blanks, *values, strict=True)

        header = [f"input_{name}" if name in added else name for name in columns]
        write_table(out, [*header, *added], rows())


TABLE = Writer(_write, lambda path: holds_predictions(File(path)))

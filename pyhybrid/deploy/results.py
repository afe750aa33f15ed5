"""What `predict` hands to a writer, and how a writer's own files are known again."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyhybrid.data import Block
from pyhybrid.data.records import Record
from pyhybrid.deploy.predictor import Screened
from pyhybrid.nn import Target

Result = tuple[Block, Screened, list[tuple[Target, dict[str, np.ndarray]]]]
Results = Iterator[Result]


class Writer(NamedTuple):
    write: Callable[[Path, Results], None]
    wrote: Callable[[Path], bool]  # Whether an existing file is one of its own.


def identified(record: Record) -> dict[str, str]:
    """Its columns, and first its name if none of them tells it, as for a CIF."""
    cells = record.columns
    if not record.name or "name" in cells or record.name in map(str.strip, cells.values()):
        return cells
    return {"name": record.name, **cells}

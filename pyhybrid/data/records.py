"""What a reader yields."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from pyhybrid.data.names import matching
from pyhybrid.errors import InputError

UNNAMED = "Unnamed: "  # With its position, the name of a column that has none, as in pandas.
_NAME_KEYS = ("name", "id", "mol_id", "csd_code", "smiles")
FILE_COLUMN = "file"  # In a folder, each record's file.

# The items of a source: SMILES or RDKit Mols; Structures; PlainGraphs.
Kind = Literal["molecules", "structures", "graphs"]


@dataclass
class Record:
    """One row or frame of the input. Records are numbered from 1, unusable ones too.

    A reader leaves costly work in `steps`, for the process that makes the graphs. Each step fills
    in the record or raises InputError, and can be pickled.
    """

    item: Any = None  # A SMILES, an RDKit Mol, a Structure or a PlainGraph.
    name: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # Its cells or keys, as written.
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # Numbers, [atoms, width].
    error: str = ""  # Why the reader could make no item of it.
    steps: tuple[Callable[["Record"], None], ...] = ()
    size: int = 0  # About how many atoms or nodes it has, if that can be many. It bounds a block.
    origin: str = ""  # Its file, if the source has several.
    folder: str = ""  # Where that file's name starts from.
    borrowed: tuple[str, ...] = ()  # Columns from a table, which yield to what its steps read.
    notes: tuple[str, ...] = ()  # What the reader left out of it. The summary counts them.

    def set_array(self, name: str, values: np.ndarray) -> None:
        self.arrays[f"atom_{name}" if name in self.columns else name] = values

    def complete(self) -> None:
        steps, self.steps = self.steps, ()
        try:
            for step in () if self.error else steps:
                step(self)
        except InputError as error:
            self.error = str(error)


def name_in(columns: dict[str, str]) -> str:
    return columns[key] if (key := _name_column(tuple(columns))) else ""


@functools.lru_cache(64)
def _name_column(names: tuple[str, ...]) -> str:
    return next((key for wanted in _NAME_KEYS for key in matching(wanted, names)), "")

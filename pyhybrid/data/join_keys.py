"""How a row of a table of labels names a record."""

import itertools
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from pyhybrid.data.names import matching
from pyhybrid.data.readers import READERS
from pyhybrid.data.records import FILE_COLUMN, Record
from pyhybrid.data.text import plain_name

_SUFFIXES = {suffix for reader in READERS for suffix in reader.suffixes}


class Key(NamedTuple):
    """A column of the table, and the records' column that it matches; "" for their names."""

    column: int
    own: str
    depth: int = 1  # How many of a path's last parts count.

    @property
    def shared(self) -> bool:
        """Whether the table and the records both have this column."""
        return self.own not in ("", FILE_COLUMN)

    def of_record(self, record: Record) -> str:
        if not self.own:
            return _file_name(record.name, self.depth)
        cell = next((record.columns[name] for name in matching(self.own, record.columns)), "")
        return cell.strip() if self.shared else _file_name(cell, self.depth, record.folder)

    def of_row(self, row: Sequence[str]) -> str:
        cell = row[self.column].strip() if self.column < len(row) else ""
        return cell if self.shared else _file_name(cell, self.depth)

    def names_file(self, record: Record) -> bool:
        """Whether it knows the record only by the name of its file."""
        file = _file_name(record.origin, self.depth, record.folder)
        return not self.shared and file == self.of_record(record)


def depth_of(cells: Collection[str]) -> int:
    """2 for train/1.cif beside test/1.cif; 1 if the files' own names tell them apart."""
    deepest = max((cell.count("/") + cell.count("\\") for cell in cells), default=0) + 1
    if deepest == 1:
        return 1
    distinct = len({_file_name(cell, deepest) for cell in cells})
    return next(
        depth
        for depth in itertools.count(1)
        if len({_file_name(cell, depth) for cell in cells}) >= distinct
    )


def _file_name(cell: str, depth: int, folder: str = "") -> str:
    """A table may name the file of a record in full: cifs/ABAVIJ.cif for ABAVIJ."""
    if "." not in cell:
        return cell
    path = PurePosixPath(folder if depth > 1 else "", cell.replace("\\", "/"))
    if (name := plain_name(path)).suffix.lower() not in _SUFFIXES:
        return cell
    return "/".join([*path.parts[-depth:-1], name.stem])

"""How a row of a table of labels names a record."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from pyhybrid.data.names import entry_named
from pyhybrid.data.readers import READERS
from pyhybrid.data.records import FILE_COLUMN, Record
from pyhybrid.data.text import File, plain_name
from pyhybrid.errors import InputError

_SUFFIXES = {suffix for reader in READERS for suffix in reader.suffixes}
_SAMPLE = 1000  # records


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
        cell = entry_named(self.own, record.columns) or ""
        return cell.strip() if self.shared else _file_name(cell, self.depth, record.folder)

    def of_row(self, row: Sequence[str]) -> str:
        cell = row[self.column].strip() if self.column < len(row) else ""
        return cell if self.shared else _file_name(cell, self.depth)

    def names_file(self, record: Record) -> bool:
        """Whether it knows the record only by the name of its file."""
        file = _file_name(record.origin, self.depth, record.folder)
        return not self.shared and file == self.of_record(record)


def choose_key(
    file: File, rows: list[list[str]], columns: list[int], records: Iterable[Record]
) -> tuple[Key, bool] | None:
    """The key that names the most of the first records that any names.

    Also whether the first row names one, and so is no header.
    """
    header = [cell.strip() for cell in rows[0]]
    depths = {i: _depth_of([row[i].strip() for row in rows if i < len(row)]) for i in columns}
    keys = [Key(i, own, depths[i]) for i in columns for own in (header[i], "", FILE_COLUMN)]
    places = {
        key: {name: i for i, name in enumerate(map(key.of_row, rows)) if name}
        for key in keys
        if key.own != FILE_COLUMN
    }
    places |= {key: places[key._replace(own="")] for key in keys if key.own == FILE_COLUMN}
    remaining = iter(records)
    while keys and (sample := list(itertools.islice(remaining, _SAMPLE))):
        found = {key: [places[key].get(key.of_record(r)) for r in sample] for key in keys}
        hits = {key: len(set(found[key]) - {None}) for key in keys}  # different rows
        # A column that the records have too means that, and wins a tie.
        shared = {key.column for key in keys if key.shared and hits[key]}
        rivals = [key for key in keys if key.shared or key.column not in shared]
        ranks = {key: (hits[key], key.shared) for key in rivals}
        if not hits[best := max(rivals, key=ranks.__getitem__)]:
            continue
        for key in rivals:
            if ranks[key] == ranks[best] and found[key] != found[best]:
                raise InputError(
                    f"{file}: {header[best.column]!r} and {header[key.column]!r} both name "
                    "records, but differently; choose one in input.join_column"
                )
        return best, 0 in found[best]
    return None


def _depth_of(cells: Collection[str]) -> int:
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

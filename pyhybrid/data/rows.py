"""The rows of a table, from delimited text or Parquet, as text cells."""

import csv
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pyhybrid.data.records import UNNAMED
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line

PARQUET = (".parquet", ".pq")
TABLES = (".csv", ".tsv", ".txt", *PARQUET)
DELIMITERS = ",;\t|"
_TITLE_LINES = 100  # How far down the header may be.


class Reading(NamedTuple):
    """One of the first lines, cut at one of the delimiters."""

    position: int
    delimiter: str
    cells: list[str]


def read_rows(file: File, find_header: Callable[[list[Reading]], Reading]) -> Iterator[list[str]]:
    """The header, and then each row that is not blank."""
    if file.suffix in PARQUET:
        return _parquet_rows(file, find_header)
    return _text_rows(file, find_header)


def column_names(file: File, header: Sequence[str]) -> list[str]:
    names = [cell.strip() or f"{UNNAMED}{i}" for i, cell in enumerate(header)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{file}: {count} columns are called {name!r}; rename all but one")
    return names


def by_name(names: Sequence[str], cells: Sequence[str]) -> tuple[dict[str, str], str]:
    """A row's cells, and its fault if it has one."""
    if len(cells) == len(names):
        return dict(zip(names, cells, strict=True)), ""
    # Spreadsheets leave out a row's last empty cells, or add some.
    columns = dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
    if any(map(str.strip, cells[len(names) :])):
        return columns, f"it has {len(cells)} cells, but the header has {len(names)}"
    return columns, ""


def _text_rows(file: File, find_header: Callable[[list[Reading]], Reading]) -> Iterator[list[str]]:
    lines = file.lines()
    head = list(itertools.islice(lines, _TITLE_LINES))
    row_start = 1
    try:
        readings = [
            Reading(position, delimiter, next(csv.reader([line], delimiter=delimiter)))
            for position, line in enumerate(head)
            for delimiter in DELIMITERS
            if line.strip()
        ]
        if not readings:
            raise InputError(f"{file} is empty")
        titles, delimiter, _ = find_header(readings)
        rows = csv.reader(itertools.chain(head[titles:], lines), delimiter=delimiter, strict=True)
        for cells in rows:
            if any(map(str.strip, cells)):
                yield cells
            row_start = titles + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {row_start}: {error}; check its quotes") from None


def _parquet_rows(
    file: File, find_header: Callable[[list[Reading]], Reading]
) -> Iterator[list[str]]:
    import pyarrow
    import pyarrow.parquet

    try:
        with file.on_disk() as path, pyarrow.parquet.ParquetFile(path) as table:
            # pandas saves an index that has no name as such a column.
            names = [name for name in table.schema_arrow.names if "__index_level_" not in name]
            yield find_header([Reading(0, ",", names)]).cells
            for batch in table.iter_batches(4096, columns=names, use_threads=False):
                yield from map(list, zip(*map(_cells, batch.columns), strict=True))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{file} is not valid Parquet: {one_line(error)}") from None


def _cells(column: Any) -> list[str]:
    """Arrow writes a float with the fewest digits that give it back."""
    import pyarrow

    try:
        return column.cast(pyarrow.string()).fill_null("").to_pylist()
    except pyarrow.ArrowException:  # lists, structures and bytes
        return ["" if value is None else str(value) for value in column.to_pylist()]

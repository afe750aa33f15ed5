"""Tables with a column of SMILES."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from pyhybrid.config import InputConfig
from pyhybrid.data.names import matching
from pyhybrid.data.records import UNNAMED, Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, unknown_choice

_DELIMITERS = ",;\t|"
_TITLE_LINES = 100  # How far down the header may be.


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    wanted = settings.smiles_column or "smiles"
    lines = file.lines()
    head = list(itertools.islice(lines, _TITLE_LINES))
    row_start = 1
    try:
        titles, delimiter = _find_header(file, head, wanted)
        rows = csv.reader(itertools.chain(head[titles:], lines), delimiter=delimiter, strict=True)
        names = _column_names(file, next(rows))
        smiles_column, *others = matching(wanted, names)
        if others:
            raise InputError(
                f"{file}: both {smiles_column!r} and {others[0]!r} could hold the SMILES; "
                "name one in input.smiles_column"
            )
        row_start = titles + rows.line_num + 1
        for cells in rows:
            if any(map(str.strip, cells)):
                yield _record(names, cells, smiles_column)
            row_start = titles + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {row_start}: {error}; check its quotes") from None


def _find_header(file: File, head: Sequence[str], wanted: str) -> tuple[int, str]:
    """The position and delimiter of the first line that names the SMILES column."""
    splits = [
        (position, delimiter, next(csv.reader([line], delimiter=delimiter)))
        for position, line in enumerate(head)
        for delimiter in _DELIMITERS
        if line.strip()
    ]
    if not splits:
        raise InputError(f"{file} is empty")
    if headers := [split for split in splits if matching(wanted, split[2])]:
        position, delimiter, _ = min(headers, key=lambda split: (split[0], -len(split[2])))
        return position, delimiter
    likely_header = max((cells for _, _, cells in splits[: 5 * len(_DELIMITERS)]), key=len)
    error = unknown_choice("SMILES column", wanted, [cell.strip()[:40] for cell in likely_header])
    raise InputError(
        f"{file}: {error}; add a header or set input.smiles_column (--smiles-column in predict)"
    )


def _column_names(file: File, header: Sequence[str]) -> list[str]:
    names = [cell.strip() or f"{UNNAMED}{i}" for i, cell in enumerate(header)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{file}: {count} columns are called {name!r}; rename all but one")
    return names


def _record(names: list[str], cells: list[str], smiles_column: str) -> Record:
    # Spreadsheets leave out a row's last empty cells, or add some.
    columns = dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
    smiles = columns[smiles_column].strip()
    record = Record(smiles, smiles, columns)
    if any(map(str.strip, cells[len(names) :])):
        record.error = f"it has {len(cells)} cells, but the header has {len(names)}"
    return record

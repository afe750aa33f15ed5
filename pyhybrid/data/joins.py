"""Labels from a second table, joined to the records by name and never by order."""

import contextlib
import functools
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from pyhybrid.data.cells import is_number
from pyhybrid.data.join_keys import choose_key
from pyhybrid.data.label_headers import find_header, looks_like_second_header
from pyhybrid.data.names import matching
from pyhybrid.data.records import UNNAMED, Record
from pyhybrid.data.rows import by_name, column_names, read_rows
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, some, unknown_choice

_NAMING = re.compile(r"(.*(id|name|code|smiles|key|file|title|path)|cif|mof)", re.IGNORECASE)
_MOST_TABLES = 20  # Each that names no record costs a pass through all of them.
_NOT_JOINED = "Not joined: "


class LabelTable:
    """Held in memory. Raises InputError if it names none of the records."""

    def __init__(
        self, file: File, column: str | None, records: Callable[[], Iterable[Record]]
    ) -> None:
        self.file = file
        self.notes: list[str] = []
        rows = list(read_rows(file, functools.partial(find_header, file)))
        if not (chosen := choose_key(file, rows, _key_columns(file, rows, column), records())):
            names = some([record.name for record in itertools.islice(records(), 4) if record.name])
            raise InputError(
                f"{file} names none of the records ({names or 'they have no names'}), and rows are "
                "never joined by order; set input.join_column to its column of names"
            )
        self._key, headless = chosen
        key, header = self._key, rows[0]
        if headless or (all(map(is_number, header[1:])) and not _NAMING.fullmatch(header[0])):
            # Such as CGCNN's id_prop.csv.
            header = ["y"] if len(header) == 2 else [f"y_{i}" for i in range(len(header) - 1)]
            header.insert(key.column, key.own or "name")
        else:
            del rows[0]
        if looks_like_second_header(header, rows, key.column):
            name = key.of_row(rows[0])
            if not (name and name in map(key.of_record, records())):
                raise InputError(
                    f"{file} has two header rows ({some(header)} above {some(rows[0])}); keep one"
                )
        self._header, self._rows = header, rows

    def has(self, column: str) -> bool:
        return bool(matching(column, self._header))

    def join(self, records: Iterable[Record], replace: bool) -> Iterator[Record]:
        """A record with no row, or with rows that disagree, gets empty cells: missing labels.

        A record's own cells stay, unless the table is to `replace` them.
        """
        key, names = self._key, column_names(self.file, self._header)
        added = [n for i, n in enumerate(names) if i != key.column and not n.startswith(UNNAMED)]
        rows, disputed = self._index(names, added)
        respelt = functools.lru_cache(64)(functools.partial(_spelt_as, added))
        used: Counter[str] = Counter()
        files: dict[str, str] = {}
        lacking, examples, doubled = 0, [], set()
        for number, record in enumerate(records, 1):
            name = key.of_record(record)
            if name in rows:
                used[name] += 1
                if key.names_file(record):
                    self._claim(name, posixpath.join(record.folder, record.origin), files)
            else:
                lacking += 1
                examples += [name or f"record {number}"] * (lacking <= 4)
            cells, _ = by_name(names, [] if name in disputed else rows.get(name, []))
            own = dict(zip(respelt(tuple(record.columns)), record.columns.values(), strict=True))
            doubled |= own.keys() & added
            taken = {column: cells[column] for column in added if replace or not own.get(column)}
            record.columns, record.borrowed = own | taken, () if replace else tuple(taken)
            yield record
        self.notes = [f"Joined {self.file.path.name} by {names[key.column]!r}"]
        disputed &= used.keys()
        repeated = [name for name, count in used.items() if count > 1]
        unused = [name for name in rows if name not in used]
        clash = (
            "replace the records' own" if replace else "yield to the records' own (see --labels)"
        )
        for count, what, which in [
            (lacking, "record(s) have no row, so their labels are missing", examples),
            (len(disputed), "name(s) have rows that differ, so their labels are missing", disputed),
            (len(repeated), "name(s) belong to several records, which share the row", repeated),
            (len(unused), "row(s) name no record", unused),
            (len(doubled), f"column(s) {clash}", doubled),
        ]:
            if count:
                self.notes.append(f"  {count:,} {what}: {some(sorted(which))}")

    def _claim(self, name: str, file: str, files: dict[str, str]) -> None:
        if (first := files.setdefault(name, file)) != file:
            raise InputError(
                f"{self.file}: the row of {name!r} could mean {first} or {file}; "
                "name the files with their folders"
            )

    def _index(self, names: list[str], added: list[str]) -> tuple[dict[str, list[str]], set[str]]:
        """The rows by name, and the names whose rows differ in a column that is added."""
        rows: dict[str, list[str]] = {}
        disputed = set()
        for row in self._rows:
            name = self._key.of_row(row)
            if len(row) > len(names) and (fault := by_name(names, row)[1]):
                raise InputError(f"{self.file}, the row of {name!r}: {fault}")
            if name and (first := rows.setdefault(name, row)) != row:
                (one, _), (other, _) = by_name(names, first), by_name(names, row)
                if any(one[column].strip() != other[column].strip() for column in added):
                    disputed.add(name)
        return rows, disputed


def _key_columns(file: File, rows: list[list[str]], given: str | None) -> list[int]:
    """Those that may hold the names of the records."""
    names = [cell.strip() for cell in rows[0]]
    if given:
        if not (found := matching(given, names)):
            raise InputError(f"{file}: {unknown_choice('join column', given, names)}")
        return list(map(names.index, found))
    columns = [i for i, name in enumerate(names) if _NAMING.fullmatch(name)]
    # pandas and R add a first column that numbers the rows.
    cells = [row[0].strip() for row in rows[1:]]
    counts = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
    return (
        columns if 0 in columns or (cells in counts and not is_number(names[0])) else [*columns, 0]
    )


def _spelt_as(added: list[str], own: tuple[str, ...]) -> list[str]:
    """A record's `energy` is the table's `Energy`."""
    spelling = {found[0]: name for name in added if len(found := matching(name, own)) == 1}
    return [name if name in added else spelling.get(name, name) for name in own]


def found_table(
    files: Sequence[File], column: str | None, records: Callable[[], Iterable[Record]]
) -> tuple[LabelTable | None, list[str]]:
    """Of the tables that lie with the data, the one that names records; and notes on the others."""
    tables, notes = [], []
    if len(files) > _MOST_TABLES:
        files = sorted(files, key=lambda file: len(file.path.parts))
        files, untried = files[:_MOST_TABLES], len(files) - _MOST_TABLES
        notes.append(f"{_NOT_JOINED}{untried:,} more table(s) were not tried; name one in --labels")
    for file in files:
        try:
            tables.append(LabelTable(file, column, records))
        except InputError as error:
            notes.append(_NOT_JOINED + str(error).replace(str(file), file.path.name))
    if len(tables) > 1:
        names = some([str(table.file) for table in tables])
        raise InputError(f"several tables could hold the labels ({names}); name one in --labels")
    return next(iter(tables), None), notes


@contextlib.contextmanager
def blaming_tables(notes: Callable[[], Iterable[str]]) -> Iterator[None]:
    """A target may be unknown because its table was not joined, so the error says why."""
    try:
        yield
    except InputError as error:
        if not (causes := [note for note in notes() if note.startswith(_NOT_JOINED)]):
            raise
        raise InputError(f"{error}. {causes[0]}") from None

"""Labels from a second table, joined to the records by name and never by order."""

import contextlib
import functools
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from pyhybrid.data.cells import is_number
from pyhybrid.data.join_keys import Key, depth_of
from pyhybrid.data.names import matching
from pyhybrid.data.records import FILE_COLUMN, UNNAMED, Record
from pyhybrid.data.rows import DELIMITERS, Reading, by_name, column_names, read_rows
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, some, unknown_choice

_NAMING = re.compile(r"(.*(id|name|code|smiles|key|file|title|path)|cif|mof)", re.IGNORECASE)
_SAMPLE = 1000  # records
_NOT_JOINED = "Not joined: "


class LabelTable:
    """Held in memory. `key` is None if it names none of the records."""

    def __init__(
        self, file: File, column: str | None, records: Callable[[], Iterable[Record]]
    ) -> None:
        self.file = file
        self.notes: list[str] = []
        self._header, *self._rows = read_rows(file, functools.partial(_find_header, file))
        names = [cell.strip() for cell in self._header]
        if column and not matching(column, names):
            raise InputError(f"{file}: {unknown_choice('join column', column, names)}")
        wanted = [i for i, name in enumerate(names) if _NAMING.fullmatch(name)]
        if column:
            wanted = list(map(names.index, matching(column, names)))
        elif 0 not in wanted and not self._counts_rows():
            wanted.append(0)
        self.key = self._choose_key(wanted, records())

    def has(self, column: str) -> bool:
        return bool(matching(column, self._header))

    def _counts_rows(self) -> bool:
        """Whether the first column is a row number, as pandas and R add one."""
        cells = [row[0].strip() for row in self._rows]
        counts = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
        return cells in counts and not is_number(self._header[0])

    def _choose_key(self, columns: list[int], records: Iterable[Record]) -> Key | None:
        """The one that names the most of the first records that any key names."""
        rows = [self._header, *self._rows]  # The first may turn out to be no header.
        depths = {i: depth_of([row[i].strip() for row in rows if i < len(row)]) for i in columns}
        keys = [
            Key(i, own, depths[i])
            for i in columns
            for own in (self._header[i].strip(), "", FILE_COLUMN)
        ]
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
            best = max(rivals, key=ranks.__getitem__)
            for key in rivals if hits[best] else ():
                if ranks[key] == ranks[best] and found[key] != found[best]:
                    one, other = (self._header[k.column].strip() for k in (best, key))
                    raise InputError(
                        f"{self.file}: {one!r} and {other!r} both name records, but differently; "
                        "choose one in input.join_column"
                    )
            if hits[best]:
                if 0 in found[best] or (
                    all(map(is_number, self._header[1:])) and not _NAMING.fullmatch(self._header[0])
                ):
                    self._add_header(best)
                return best
        return None

    def _add_header(self, key: Key) -> None:
        """For a table without one, such as CGCNN's id_prop.csv."""
        self._rows.insert(0, self._header)
        count = len(self._header) - 1
        self._header = ["y"] if count == 1 else [f"y_{i}" for i in range(count)]
        self._header.insert(key.column, key.own or "name")

    def join(self, records: Iterable[Record], replace: bool) -> Iterator[Record]:
        """A record with no row, or with rows that disagree, gets empty cells: missing labels.

        A record's own cells stay, unless the table is to `replace` them.
        """
        assert self.key
        key, names = self.key, column_names(self.file, self._header)
        added = [n for i, n in enumerate(names) if i != key.column and not n.startswith(UNNAMED)]
        rows, disputed = self._index(key, names)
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
            doubled |= record.columns.keys() & added
            kept = {} if replace else record.columns
            record.columns |= {column: kept.get(column) or cells[column] for column in added}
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

    def _index(self, key: Key, names: list[str]) -> tuple[dict[str, list[str]], set[str]]:
        """The rows by name, and the names whose rows differ."""
        rows: dict[str, list[str]] = {}
        disputed = set()
        for row in self._rows:
            name = key.of_row(row)
            if len(row) > len(names) and (fault := by_name(names, row)[1]):
                raise InputError(f"{self.file}, the row of {name!r}: {fault}")
            if name and rows.setdefault(name, row) != row:
                disputed.add(name)
        return rows, disputed


def _find_header(file: File, readings: list[Reading]) -> Reading:
    """The first line with most of its cells filled, by the delimiter that cuts the most lines.

    A comma comes last, since it may be a decimal one.
    """

    def header(delimiter: str) -> tuple[int, bool, Reading] | None:
        lines = [line for line in readings if line.delimiter == delimiter and len(line.cells) > 1]
        # The first cell always counts, since pandas leaves it empty above an index.
        filled = [1 + sum(bool(cell.strip()) for cell in line.cells[1:]) for line in lines]
        usual = max(2, sorted(filled)[len(filled) // 2] - 1) if lines else 0
        first = next((line for line, n in zip(lines, filled, strict=True) if n >= usual), None)
        return (len(lines), delimiter != ",", first) if first else None

    if not (headers := list(filter(None, map(header, DELIMITERS)))):
        raise InputError(f"{file} is not a table with a column of names and one of labels")
    return max(headers)[2]


def given_table(
    file: File, column: str | None, records: Callable[[], Iterable[Record]]
) -> LabelTable:
    table = LabelTable(file, column, records)
    if table.key is None:
        names = some([record.name for record in itertools.islice(records(), 4) if record.name])
        raise InputError(
            f"{file} names none of the records ({names or 'they have no names'}), and rows are "
            "never joined by order; set input.join_column to its column of names"
        )
    return table


def found_table(
    files: Sequence[File], column: str | None, records: Callable[[], Iterable[Record]]
) -> tuple[LabelTable | None, list[str]]:
    """Of the tables that lie with the data, the one that names records; and notes on the others."""
    tables, notes = [], []
    for file in files:
        try:
            tables.append(given_table(file, column, records))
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

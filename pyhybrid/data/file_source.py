"""A file, a folder, an archive or a pattern, as a source."""

import contextlib
import dataclasses
import functools
import itertools
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.checksums import checksum_of
from pyhybrid.data.contents import Contents, contents_of, record_names, side_tables
from pyhybrid.data.fields import Layout
from pyhybrid.data.folders import Folder, is_folder
from pyhybrid.data.given_splits import is_split, splits_by_name, with_split
from pyhybrid.data.joins import found_table
from pyhybrid.data.plain_graphs import layout_of
from pyhybrid.data.records import FILE_COLUMN, Kind, Record
from pyhybrid.data.rows import TABLES
from pyhybrid.data.source_base import Source
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, some

_VOTERS = 9  # How many files of a folder decide its kind.
_REMEMBERED = 100  # records
_AS = {"molecules": "bond graphs", "structures": "3D structures", "graphs": "plain graphs"}


class Files(Source):
    """A file, a folder, an archive or a pattern."""

    def __init__(self, path: Path, settings: InputConfig, training: bool = True) -> None:
        if not path.exists() and not is_folder(path):
            raise InputError(
                f"{path} does not exist" + ", and matches no file" * ("*" in str(path))
            )
        self.name, self._path, self._settings = path.name or path.resolve().name, path, settings
        self._training = training
        self._notes: list[str] = []
        self._begun: Iterator[Record] | None = None

    def __str__(self) -> str:
        return str(self._path)

    @functools.cached_property
    def _contents(self) -> Contents:
        return contents_of(self._path, self._settings)

    @functools.cached_property
    def kind(self) -> Kind:
        reader, parts = self._contents[:2]
        if not callable(reader.kind):
            return reader.kind
        first, votes = list(itertools.islice(parts.values(), _VOTERS)), []
        for part in first if len(parts) > 1 else ():
            with contextlib.suppress(InputError):  # It becomes a skipped record.
                votes.append(reader.kind(part, self._settings))
        return statistics.mode(votes or [reader.kind(first[0], self._settings)])

    @functools.cached_property
    def layout(self) -> Layout | None:
        """The first graph may take reading whole tables, so `records` goes on from here."""
        if self.kind != "graphs":
            return None
        records, seen = self.records(), list[Record]()

        def items() -> Iterator[Any]:
            for record in records:
                if len(seen) <= _REMEMBERED:
                    seen.append(record)
                trial = dataclasses.replace(record, columns=dict(record.columns), arrays={})
                trial.complete()
                yield trial.item

        layout = layout_of(items())
        self._begun = itertools.chain(seen, records) if len(seen) <= _REMEMBERED else None
        return layout

    def records(self) -> Iterator[Record]:
        begun, self._begun = self._begun, None
        return begun or self._with_table()

    def _with_table(self) -> Iterator[Record]:
        tables = self._contents.tables if self._training and not self._settings.labels else []
        table, remarks = found_table(tables, self._settings.join_column, self._own_records)
        self._notes = remarks  # Already now, since they may explain why a target is not found.
        records = self._own_records()
        yield from table.join(records, replace=False) if table else records
        self._notes += table.notes + remarks if table else remarks

    def _own_records(self) -> Iterator[Record]:
        reader, parts, _, others = self._contents
        settings = dataclasses.replace(self._settings, coordinates=self.geometric)
        by_name = self._training and settings.split == "auto"
        splits = splits_by_name(self, parts) if by_name else {}
        names = record_names(parts) if "" not in parts else {}
        folder = str(parts.base.absolute()) if isinstance(parts, Folder) else ""
        count, remarks = 0, Counter[str]()
        for name, part in parts.items():
            # One bad file among many is a bad record, unless it was to hold a large share of them.
            forgiving = len(parts) > 1 and part.suffix not in TABLES and not is_split(name)
            for record in _read(reader, part, settings, forgiving):
                if name:
                    record.origin, record.folder = name, folder
                    record.columns = {FILE_COLUMN: name, **record.columns}
                    record.name = names[name] if record.name in ("", part.stem) else record.name
                if splits:
                    with_split(record, splits[name], keep_own=splits[name] == "train")
                count += 1
                for remark in record.notes:
                    remarks[remark] += 1
                yield record
        files = f"{len(parts):,} files of " * (len(parts) > 1)
        self._notes = [
            f"Read {self.name}: {files}{reader.format}, {count:,} record(s), as {_AS[self.kind]}",
            *(["  the names of the files give the splits"] if splits else []),
            *(f"  in {number:,} record(s), {remark}" for remark, number in remarks.items()),
            *([f"  left out {len(others):,} other file(s): {some(others)}"] if others else []),
        ]

    def notes(self) -> list[str]:
        return self._notes

    def default_targets(self) -> list[str]:
        return list(self._contents.reader.targets)

    def checksum(self) -> str:
        """A folder's other files are not opened: beside each OUTCAR may lie a huge WAVECAR."""
        if self._path.is_file():
            return checksum_at(self._path)
        _, parts, tables, others = self._contents
        used = itertools.chain(parts.get("", parts).items(), enumerate(tables))
        return checksum_of(itertools.chain(used, dict.fromkeys(others).items()))


def checksum_at(path: Path) -> str:
    """Of a file and the table beside it, or of all files of a folder or a pattern."""
    if path.is_file():
        return checksum_of(enumerate([File(path), *side_tables(path)]))
    return checksum_of(Folder(path).items())


def _read(reader: Any, part: Any, settings: InputConfig, forgiving: bool) -> Iterator[Record]:
    """If `forgiving`, a file that gives no record at all stands for one with an error."""
    try:
        records = iter(reader.read(part, settings))
        first = next(records, Record(error="it is empty") if forgiving else None)
    except InputError as error:
        if not forgiving:
            raise
        records, first = iter(()), Record(error=str(error).replace(str(part), "the file"))
    return itertools.chain([first] if first else [], records)

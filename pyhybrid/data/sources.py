"""Whatever `--data` names, as one stream of records."""

import abc
import dataclasses
import functools
import hashlib
import itertools
import json
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.contents import Contents, contents_of, record_names, side_tables
from pyhybrid.data.fields import Layout
from pyhybrid.data.folders import Folder, is_folder
from pyhybrid.data.given_splits import is_split, split_files, splits_by_name, with_split
from pyhybrid.data.joins import found_table, given_table
from pyhybrid.data.plain_graphs import layout_of
from pyhybrid.data.records import FILE_COLUMN, Kind, Record
from pyhybrid.data.rows import TABLES
from pyhybrid.data.scaffolds import add_scaffold
from pyhybrid.data.text import File, reading
from pyhybrid.errors import InputError, some

_VOTERS = 9  # How many files of a folder decide its kind.
_AS = {"molecules": "bond graphs", "structures": "3D structures", "graphs": "plain graphs"}


class Source(abc.ABC):
    """Records of one kind. Making a source reads nothing, so a cached store is found quickly."""

    name: str

    def __str__(self) -> str:
        return self.name

    @property
    @abc.abstractmethod
    def kind(self) -> Kind: ...

    @abc.abstractmethod
    def records(self) -> Iterator[Record]:
        """From the start, and the same each time. A fault of the whole raises InputError."""

    @abc.abstractmethod
    def checksum(self) -> str:
        """Changes with anything that changes the records."""

    def default_targets(self) -> list[str]:
        return []

    def notes(self) -> list[str]:
        """Lines for the summary, on what was read and left out. Ask after the last record."""
        return []

    @property
    def geometric(self) -> bool:
        return self.kind == "structures"

    @functools.cached_property
    def layout(self) -> Layout | None:
        """The features of plain graphs; None for another kind."""
        return layout_of(map(_item, self.records())) if self.kind == "graphs" else None


def _item(record: Record) -> Any:
    record.complete()
    return record.item


def open_source(data: Path | Source, settings: InputConfig, training: bool = True) -> Source:
    """With all that the settings add to it.

    For training, the names of a folder's files can give their splits, and a table that lies with
    the data gives labels.
    """
    if isinstance(data, Assembled):
        return data
    return Assembled(
        data if isinstance(data, Source) else Files(data, settings, training), settings
    )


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
        first = itertools.islice(parts.values(), _VOTERS)
        return statistics.mode(reader.kind(part, self._settings) for part in first)

    def records(self) -> Iterator[Record]:
        tables = self._contents.tables if self._training and not self._settings.labels else []
        table, remarks = found_table(tables, self._settings.join_column, self._own_records)
        yield from table.join(self._own_records()) if table else self._own_records()
        self._notes += table.notes + remarks if table else remarks

    def _own_records(self) -> Iterator[Record]:
        reader, parts, _, others = self._contents
        settings = dataclasses.replace(self._settings, coordinates=self.geometric)
        splits = splits_by_name(self, parts) if self._training else {}
        names = record_names(parts) if "" not in parts else {}
        count, remarks = 0, Counter[str]()
        for name, part in parts.items():
            # One bad file among many is a bad record, unless it was to hold a large share of them.
            forgiving = len(parts) > 1 and part.suffix not in TABLES and not is_split(name)
            for record in _read(reader, part, settings, forgiving):
                if name:
                    record.origin = name
                    record.columns = {FILE_COLUMN: name, **record.columns}
                    record.name = names[name] if record.name in ("", part.stem) else record.name
                if splits:
                    with_split(record, splits[name], keep_own=True)
                count += 1
                remarks.update(record.notes)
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
        if self._path.is_file():
            return _checksum(enumerate([File(self._path), *side_tables(self._path)]))
        return _checksum(Folder(self._path).items())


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


def _checksum(files: Iterable[tuple[object, File]]) -> str:
    digest = hashlib.sha256()
    for name, file in files:
        with reading(file), file.open_raw() as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[arg-type]
        digest.update(json.dumps([name, content]).encode())
    return digest.hexdigest()


class Assembled(Source):
    """A source, then its files for validation and test; with the table of labels, and scaffolds."""

    def __init__(self, main: Source, settings: InputConfig) -> None:
        self.name, self._main, self._settings = main.name, main, settings
        self._held_out = {split: Path(path) for split, path in split_files(settings).items()}
        self._labels = File(Path(settings.labels)) if settings.labels else None
        self._notes: list[str] = []

    def __str__(self) -> str:
        return str(self._main)

    @property
    def kind(self) -> Kind:
        return self._main.kind

    @functools.cached_property
    def layout(self) -> Layout | None:
        return self._main.layout

    def default_targets(self) -> list[str]:
        return self._main.default_targets()

    def notes(self) -> list[str]:
        return self._notes

    def records(self) -> Iterator[Record]:
        if self._settings.coordinates not in (None, self.geometric):
            has = "coordinates but no bonds" if self.geometric else "no coordinates"
            raise InputError(f"{self} has {has}; leave input.coordinates unset")
        table = None
        if self._labels:
            table = given_table(self._labels, self._settings.join_column, self._all_splits)
        steps = (add_scaffold,) if self._settings.split == "scaffold" else ()
        for record in table.join(self._all_splits()) if table else self._all_splits():
            record.steps += steps
            yield record
        self._notes += table.notes if table else []

    def _all_splits(self) -> Iterator[Record]:
        sources = self._sources(self.geometric)
        for source in sources.values():
            if source.kind != self.kind:
                raise InputError(f"{source} holds {source.kind}, but {self} holds {self.kind}")
        for record in self._main.records():
            yield with_split(record, "train", keep_own=True) if sources else record
        for split, source in sources.items():
            for record in source.records():
                record.origin = record.origin or source.name
                yield with_split(record, split, keep_own=False)
        self._notes = [note for s in (self._main, *sources.values()) for note in s.notes()]

    def _sources(self, coordinates: bool | None) -> dict[str, Source]:
        settings = dataclasses.replace(
            self._settings, validation=None, test=None, coordinates=coordinates
        )
        return {split: Files(path, settings) for split, path in self._held_out.items()}

    def checksum(self) -> str:
        sums = {"data": self._main.checksum()}
        for split, source in self._sources(None).items():
            if (content := source.checksum()) in sums.values():
                raise InputError(f"{source}, the {split} set, is the same as another split")
            sums[split] = content
        if self._labels:
            sums["labels"] = _checksum([("", self._labels)])
        return json.dumps(sums)

"""Whatever `--data` names, as one stream of records."""

import dataclasses
import functools
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pyhybrid.config import InputConfig
from pyhybrid.data.checksums import checksum_of
from pyhybrid.data.fields import Layout
from pyhybrid.data.file_source import Files
from pyhybrid.data.given_splits import identity, split_files, with_split
from pyhybrid.data.joins import LabelTable
from pyhybrid.data.published import PublishedFiles
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.scaffolds import add_scaffold
from pyhybrid.data.source_base import Source
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.data.text import File
from pyhybrid.datasets import named
from pyhybrid.errors import InputError


def open_source(data: Path | Source, settings: InputConfig, training: bool = True) -> Source:
    """With all that the settings add to it.

    For training, the names of a folder's files can give their splits, and a table that lies with
    the data gives labels.
    """
    if isinstance(data, Assembled):
        return data
    if isinstance(data, Path) and (name := named(data)):
        data = PublishedFiles(name, settings, training)
    return Assembled(
        data if isinstance(data, Source) else Files(data, settings, training), settings
    )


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
        return self._notes or self._main.notes()

    def records(self) -> Iterator[Record]:
        if self._settings.coordinates not in (None, self.geometric):
            has = "coordinates but no bonds" if self.geometric else "no coordinates"
            raise InputError(f"{self} has {has}; leave input.coordinates unset")
        table = None
        if self._labels:
            table = LabelTable(self._labels, self._settings.join_column, self._all_splits)
            if self._held_out and table.has(SPLIT_COLUMN):
                raise InputError(
                    f"{self._labels} has a column of splits, so no file can be given for one"
                )
        steps = (add_scaffold,) if self._settings.split == "scaffold" else ()
        records = _spelt_alike(self._all_splits())
        for record in table.join(records, replace=True) if table else records:
            record.steps += steps
            yield record
        self._notes += table.notes if table else []

    def _all_splits(self) -> Iterator[Record]:
        sources = self._sources(self.geometric)
        for source in sources.values():
            if source.kind != self.kind:
                raise InputError(f"{source} holds {source.kind}, but {self} holds {self.kind}")
        held_out = {identity(r): split for split, s in sources.items() for r in s.records()}
        for record in self._main.records():
            if held_out and (copied := held_out.get(identity(record))):
                record.error = record.error or f"it is in the {copied} set too"
            yield with_split(record, "train", keep_own=True) if sources else record
        for split, source in sources.items():
            for record in source.records():
                record.origin = record.origin or source.name
                yield with_split(record, split, keep_own=False)
        self._notes = [note for s in (self._main, *sources.values()) for note in s.notes()]

    def _sources(self, coordinates: bool | None) -> dict[str, Source]:
        # Not "auto", since the names of their files give no further splits.
        settings = dataclasses.replace(
            self._settings, validation=None, test=None, split="random", coordinates=coordinates
        )
        return {split: Files(path, settings) for split, path in self._held_out.items()}

    def checksum(self) -> str:
        sums = {"data": self._main.checksum()}
        for split, source in self._sources(None).items():
            if (content := source.checksum()) in sums.values():
                raise InputError(f"{source}, the {split} set, is the same as another split")
            sums[split] = content
        if self._labels:
            sums["labels"] = checksum_of([("", self._labels)])
        return json.dumps(sums)


def _spelt_alike(records: Iterator[Record]) -> Iterator[Record]:
    """`logP` in one file and `LogP` in the next are one column."""
    known: dict[str, str] = {}

    @functools.lru_cache(64)
    def spellings(names: tuple[str, ...]) -> tuple[str, ...]:
        folded = Counter(name.casefold() for name in names)
        return tuple(
            known.setdefault(name.casefold(), name) if folded[name.casefold()] == 1 else name
            for name in names
        )

    for record in records:
        names = tuple(record.columns)
        if (alike := spellings(names)) != names and record.origin:
            record.columns = dict(zip(alike, record.columns.values(), strict=True))
        yield record

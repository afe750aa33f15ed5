"""Whatever `--data` names, as one stream of records."""

import dataclasses
import functools
import json
from collections.abc import Iterator
from pathlib import Path

from pyhybrid.config import InputConfig
from pyhybrid.data.fields import Layout
from pyhybrid.data.file_source import Files, checksum_of
from pyhybrid.data.given_splits import split_files, with_split
from pyhybrid.data.joins import given_table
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
        return self._notes

    def records(self) -> Iterator[Record]:
        if self._settings.coordinates not in (None, self.geometric):
            has = "coordinates but no bonds" if self.geometric else "no coordinates"
            raise InputError(f"{self} has {has}; leave input.coordinates unset")
        table = None
        if self._labels:
            table = given_table(self._labels, self._settings.join_column, self._all_splits)
            if self._held_out and table.has(SPLIT_COLUMN):
                raise InputError(
                    f"{self._labels} has a column of splits, so no file can be given for one"
                )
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
            sums["labels"] = checksum_of([("", self._labels)])
        return json.dumps(sums)

"""Whatever `--data` names, as one stream of records."""

import abc
import functools
import hashlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.fields import Layout
from pyhybrid.data.folders import Folder, is_folder
from pyhybrid.data.plain_graphs import layout_of
from pyhybrid.data.readers import FOLDER_READERS, READERS, reader_for
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.text import File, reading
from pyhybrid.errors import InputError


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


def open_source(data: Path | Source, settings: InputConfig) -> Source:
    return data if isinstance(data, Source) else Files(data, settings)


class Files(Source):
    """A file, a folder, an archive or a pattern."""

    def __init__(self, path: Path, settings: InputConfig) -> None:
        if not path.exists() and not is_folder(path):
            raise InputError(f"{path} does not exist")
        self.name, self._path, self._settings = path.name or path.resolve().name, path, settings

    def __str__(self) -> str:
        return str(self._path)

    @functools.cached_property
    def _parts(self) -> list[tuple[Any, File | Folder]]:
        """Each reader with what it reads."""
        files = [File(self._path)]
        if is_folder(self._path):
            folder = Folder(self._path)
            for claimant in FOLDER_READERS:
                if claimant.claims(folder):
                    return [(claimant, folder)]
            if self._path.suffix == ".bp":
                raise InputError(f"{self} is not a pyhybrid store: it has no pyhybrid.json")
            files = list(folder.values())
        if parts := [(reader, file) for file in files if (reader := reader_for(file))]:
            return list(parts)
        known = ", ".join(suffix for reader in READERS for suffix in reader.suffixes)
        raise InputError(f"{self} is not a file of a known format ({known}; plain or compressed)")

    @functools.cached_property
    def kind(self) -> Kind:
        reader, part = self._parts[0]
        return reader.kind(part, self._settings) if callable(reader.kind) else reader.kind

    def records(self) -> Iterator[Record]:
        streams = (reader.read(part, self._settings) for reader, part in self._parts)
        return itertools.chain.from_iterable(streams)

    def default_targets(self) -> list[str]:
        return list(self._parts[0][0].targets)

    def checksum(self) -> str:
        files = {"": File(self._path)} if self._path.is_file() else Folder(self._path)
        digest = hashlib.sha256()
        for name, file in files.items():
            with reading(file), file.open_raw() as stream:
                content = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[arg-type]
            digest.update(json.dumps([name, content]).encode())
        return digest.hexdigest()

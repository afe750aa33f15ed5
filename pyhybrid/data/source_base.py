"""What every source of records offers, be it files or a list from Python."""

import abc
import functools
from collections.abc import Iterator
from typing import Any

from pyhybrid.data.fields import Layout
from pyhybrid.data.plain_graphs import layout_of
from pyhybrid.data.records import Kind, Record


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

"""Data that come from Python, as records like those of a file."""

import hashlib
import pickle
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from pyhybrid.data.objects import Parts, set_attribute, take_apart
from pyhybrid.data.plain_graphs import PlainGraph
from pyhybrid.data.records import NAME_KEYS, Kind, Record
from pyhybrid.data.sources import Source
from pyhybrid.errors import InputError


class Items(Source):
    """Stands in for a file. The first record that was read decides the kind."""

    name = "items"

    def __init__(self, records: list[Record]) -> None:
        self._records = records

    @property
    def kind(self) -> Kind:
        first = next((record.item for record in self._records if not record.error), None)
        if isinstance(first, PlainGraph):
            return "graphs"
        return "structures" if hasattr(first, "positions") else "molecules"

    def records(self) -> Iterator[Record]:
        return iter(self._records)

    def default_targets(self) -> list[str]:
        """PyG's `y`, if they have it."""
        names = {name for record in self._records for name in (*record.columns, *record.arrays)}
        return ["y"] if names & {"y", "y_0"} else []

    def checksum(self) -> str:
        digest = hashlib.sha256()
        for record in self._records:
            digest.update(pickle.dumps(record))
        return digest.hexdigest()


def records_of(values: Iterable[Any], per_node: Collection[str] | None = None) -> list[Record]:
    """PyG does not say which attributes are of nodes: `per_node` does, or else their shapes."""
    taken: list[Parts | InputError] = []
    for value in values:
        try:
            taken.append(take_apart(value))
        except InputError as error:
            taken.append(error)
    if per_node is None:
        per_node = _shaped_as_nodes([parts for parts in taken if isinstance(parts, Parts)])
    return [
        _record(parts, per_node) if isinstance(parts, Parts) else Record(error=str(parts))
        for parts in taken
    ]


def _shaped_as_nodes(taken: Sequence[Parts]) -> set[str]:
    """The attributes that always have a row per node, also in graphs of several nodes."""
    likely, ruled_out = set(), set()
    for parts in taken:
        for name, value in parts.attributes.items():
            if getattr(value, "shape", ())[:1] != (parts.nodes,) or "stress" in str(name).lower():
                ruled_out.add(name)
            elif parts.nodes > 1:
                likely.add(name)
    return likely - ruled_out


def _record(parts: Parts, per_node: Collection[str]) -> Record:
    record = Record(parts.item, parts.item if isinstance(parts.item, str) else "", size=parts.nodes)
    for name, value in parts.attributes.items():
        if not str(name).startswith("edge_"):
            set_attribute(record, str(name), value, parts.per_node.get(name, name in per_node))
    record.name = next((record.columns[k] for k in NAME_KEYS if k in record.columns), record.name)
    return record

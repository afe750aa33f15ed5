"""Data that come from Python, as records like those of a file."""

import dataclasses
import hashlib
import itertools
import pickle
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.given_splits import with_split
from pyhybrid.data.objects import Parts, as_list, record_of, take_apart
from pyhybrid.data.plain_graphs import PlainGraph
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.source_base import Source
from pyhybrid.data.splits import SPLITS, split_of
from pyhybrid.errors import InputError, unknown_choice


class Items(Source):
    """Stands in for a file. The first record that was read decides the kind."""

    name = "items"

    def __init__(self, records: list[Record]) -> None:
        self._records = records

    @classmethod
    def of(cls, data: Any, settings: InputConfig) -> "Items":
        """Of a list or a PyG dataset, or of a mapping from the names of splits to such."""
        coordinates = False if "pos" in settings.extra else settings.coordinates
        if not isinstance(data, dict):
            return cls(records_of(as_list(data), coordinates=coordinates))
        parts = {name: as_list(items) for name, items in data.items()}
        if unknown := [str(name) for name in parts if not split_of(str(name))]:
            raise unknown_choice("split", unknown[0], SPLITS)
        records = records_of(itertools.chain(*parts.values()), coordinates=coordinates)
        splits = (name for name, items in parts.items() for _ in items)
        return cls([with_split(r, s, keep_own=False) for r, s in zip(records, splits, strict=True)])

    @property
    def kind(self) -> Kind:
        first = next((record.item for record in self._records if not record.error), None)
        if isinstance(first, PlainGraph):
            return "graphs"
        return "structures" if hasattr(first, "positions") else "molecules"

    def records(self) -> Iterator[Record]:
        # Copies, since labels and scaffolds are added to them.
        return (dataclasses.replace(r, columns=dict(r.columns)) for r in self._records)

    def default_targets(self) -> list[str]:
        """PyG's `y`, if they have it."""
        names = {name for record in self._records for name in (*record.columns, *record.arrays)}
        return ["y"] if names & {"y", "y_0"} else []

    def notes(self) -> list[str]:
        if self.kind == "graphs" and any("pos" in record.arrays for record in self._records):
            return ["These are plain graphs: `pos` is no geometry, which needs atomic numbers `z`"]
        return []

    def checksum(self) -> str:
        digest = hashlib.sha256()
        for record in self._records:
            digest.update(pickle.dumps(record))
        return digest.hexdigest()


def records_of(
    values: Iterable[Any], per_node: Collection[str] | None = None, coordinates: bool | None = None
) -> list[Record]:
    """PyG does not say which attributes are of nodes: `per_node` does, or else their shapes."""
    taken: list[Parts | InputError] = []
    for value in values:
        try:
            taken.append(take_apart(value, coordinates))
        except InputError as error:
            taken.append(error)
    if per_node is None:
        per_node = _shaped_as_nodes([parts for parts in taken if isinstance(parts, Parts)])
    return [
        record_of(parts, per_node) if isinstance(parts, Parts) else Record(error=str(parts))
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

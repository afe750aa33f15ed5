"""From records to graphs, a block at a time."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data import plain_graphs
from pyhybrid.data.atoms import Structure
from pyhybrid.data.fields import Layout
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.records import Record
from pyhybrid.data.sources import Source, open_source
from pyhybrid.errors import InputError

BLOCK_RECORDS = 2048
BLOCK_ATOMS = 65536  # Bounds the memory that large structures take.


@dataclass(frozen=True)
class Block:
    """Consecutive records. `graphs` holds those whose entry in `errors` is empty."""

    records: Sequence[Record]
    errors: list[str]
    graphs: Graphs

    @functools.cached_property
    def columns(self) -> dict[str, list[str]]:
        """The input's own columns as written, a value per record; "" where a frame lacks a key."""
        names = dict.fromkeys(name for record in self.records for name in record.columns)
        return {name: [record.columns.get(name, "") for record in self.records] for name in names}

    @property
    def atoms(self) -> list[Any]:
        """Each record's ase.Atoms, or None if it could not be read. Empty for molecules."""
        items = [record.item for record in self.records] if self.graphs.geometric else []
        return [item.as_atoms() if isinstance(item, Structure) else item for item in items]

    @property
    def usable(self) -> list[int]:
        """For each graph, the position of its record."""
        return [i for i, error in enumerate(self.errors) if not error]


def read_blocks(data: Path | Source, settings: InputConfig) -> Iterator[Block]:
    """All records, in order. A fault of the source as a whole raises InputError."""
    source = open_source(data, settings)
    geometric, layout = source.geometric, source.layout
    for records in record_blocks(source):
        yield build_block(records, geometric, settings.cutoff, layout)


def record_blocks(source: Source) -> Iterator[list[Record]]:
    """The cheap half of `read_blocks`. The lists can be pickled, for `build_block` elsewhere."""
    pending: list[Record] = []
    atoms = 0
    for record in source.records():
        if len(pending) == BLOCK_RECORDS or atoms >= BLOCK_ATOMS:
            yield pending
            pending, atoms = [], 0
        pending.append(record)
        atoms += record.size
    if not pending:
        raise InputError(f"{source} has no records")
    yield pending


def graphs_from_items(items: Iterable[Any], cutoff: float, geometric: bool | None = None) -> Block:
    """A block of SMILES strings and RDKit Mols, or of ase.Atoms.

    Items of another kind than `geometric` asks for get an error. By default, any ase.Atoms among
    them makes the block one of structures.
    """
    records = [Record(item) for item in items]
    if geometric is None:
        import ase

        geometric = any(isinstance(record.item, ase.Atoms) for record in records)
    return build_block(records, geometric, cutoff)


def build_block(
    records: Sequence[Record], geometric: bool, cutoff: float, layout: Layout | None = None
) -> Block:
    """Of structures if `geometric`, of plain graphs if there is a `layout`, or of molecules."""
    for record in records:
        record.complete()
    items = [record.item for record in records if not record.error]
    join: Callable[[Sequence[Any]], Graphs]
    if geometric:
        from pyhybrid.data import structures

        search = structures.neighbour_search(cutoff)
        results, join = _attempts(structures.describe, items, search), structures.join
    elif layout is not None:
        results = _attempts(plain_graphs.describe, items, layout)
        join = functools.partial(plain_graphs.join, layout=layout)
    else:
        from pyhybrid.data import molecule_graphs, molecules

        results, join = molecules.describe_all(items), molecule_graphs.join

    described, errors, remaining = [], [], iter(results)
    for record in records:
        cause = record.error
        if not cause and isinstance(result := next(remaining), InputError):
            cause = str(result)
        elif not cause:
            described.append(result)
        errors.append(f"{record.origin}: {cause}" if cause and record.origin else cause)
    return Block(records, errors, join(described))


def _attempts(describe: Callable[[Any, Any], Any], items: list[Any], setting: Any) -> list[Any]:
    """Each item's graph, or its InputError."""
    results = []
    for item in items:
        try:
            results.append(describe(item, setting))
        except InputError as error:
            results.append(error.with_traceback(None))
    return results

"""From records to graphs, a block at a time."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data import plain_graphs
from pyhybrid.data.fields import Layout
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.items import Items
from pyhybrid.data.readers import reader_for
from pyhybrid.data.records import Record
from pyhybrid.errors import InputError

Source = Path | Items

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
        return [record.item for record in self.records] if self.graphs.geometric else []

    @property
    def usable(self) -> list[int]:
        """For each graph, the position of its record."""
        return [i for i, error in enumerate(self.errors) if not error]


def read_blocks(source: Source, settings: InputConfig) -> Iterator[Block]:
    """All records of a file, in order. A fault of the file as a whole raises InputError."""
    records: Iterable[Record]
    if isinstance(source, Items):
        records, geometric, layout = source.records, source.geometric, source.layout
    else:
        reader = reader_for(source)
        records, geometric, layout = reader.read(source, settings), reader.geometric, None
    pending: list[Record] = []
    atoms = 0
    for record in records:
        if len(pending) == BLOCK_RECORDS or atoms >= BLOCK_ATOMS:
            yield build_block(pending, geometric, settings.cutoff, layout)
            pending, atoms = [], 0
        pending.append(record)
        atoms += len(getattr(record.item, "positions", ()))
    if not pending:
        raise InputError(f"{source} has no records")
    yield build_block(pending, geometric, settings.cutoff, layout)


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
    describe: Callable[[Any], Any]
    join: Callable[[Sequence[Any]], Graphs]
    if geometric:
        from pyhybrid.data import structures

        describe, join = functools.partial(structures.describe, cutoff=cutoff), structures.join
    elif layout is not None:
        describe = functools.partial(plain_graphs.describe, layout=layout)
        join = functools.partial(plain_graphs.join, layout=layout)
    else:
        from pyhybrid.data import molecules

        describe, join = molecules.describe, molecules.join

    described: list[Any] = []
    errors = [record.error for record in records]
    for i, record in enumerate(records):
        if not record.error:
            try:
                described.append(describe(record.item))
            except InputError as error:
                errors[i] = str(error)
    return Block(records, errors, join(described))

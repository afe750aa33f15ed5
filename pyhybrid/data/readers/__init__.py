"""The readers, by suffix. A new format is a module with a `read` function, and a line here."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pyhybrid.config import InputConfig
from pyhybrid.data.readers import smiles_table, xyz
from pyhybrid.data.records import Record
from pyhybrid.data.text import format_suffix
from pyhybrid.errors import InputError


class Reader(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Path, InputConfig], Iterator[Record]]
    geometric: bool  # Whether its items are ase.Atoms.


READERS = (
    Reader((".csv", ".tsv", ".txt"), smiles_table.read, geometric=False),
    Reader((".xyz", ".extxyz"), xyz.read, geometric=True),
)


def reader_for(source: Path) -> Reader:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    for reader in READERS:
        if format_suffix(source) in reader.suffixes and not source.is_dir():
            return reader
    known = ", ".join(suffix for reader in READERS for suffix in reader.suffixes)
    raise InputError(f"{source} is not a file of a known format ({known}; plain or compressed)")

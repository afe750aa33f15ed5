"""The readers. A new format is a module with a `read` function, and a line here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pyhybrid.config import InputConfig
from pyhybrid.data.folders import Folder
from pyhybrid.data.readers import hydragnn, ogb, pcqm4mv2, smiles_table, tu, xyz, zinc
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.text import File


class Reader(NamedTuple):
    """Of single files. A folder or an archive of such files is read one file after another."""

    format: str  # For the summary.
    suffixes: tuple[str, ...]
    read: Callable[[File, InputConfig], Iterator[Record]]
    kind: Kind | Callable[[File, InputConfig], Kind]
    targets: tuple[str, ...] = ()  # What to learn if the user names nothing.


class FolderReader(NamedTuple):
    """Of a folder or an archive whose files make one data set together."""

    format: str
    claims: Callable[[Folder], bool]  # Best decided by the names of its files.
    read: Callable[[Folder, InputConfig], Iterator[Record]]
    kind: Kind | Callable[[Folder, InputConfig], Kind]
    targets: tuple[str, ...] = ()


READERS = (
    Reader("SMILES table", (".csv", ".tsv", ".txt"), smiles_table.read, "molecules"),
    Reader("XYZ", (".xyz", ".extxyz"), xyz.read, "structures"),
)

FOLDER_READERS = (
    FolderReader("OGB", ogb.claims, ogb.read, ogb.kind),
    FolderReader("TU", tu.claims, tu.read, "graphs"),
    FolderReader("HydraGNN store", hydragnn.claims, hydragnn.read, hydragnn.kind, ("y",)),
    FolderReader("PCQM4Mv2", pcqm4mv2.claims, pcqm4mv2.read, "molecules"),
    FolderReader("ZINC", zinc.claims, zinc.read, "molecules"),
)


def reader_for(file: File) -> Reader | None:
    return next((reader for reader in READERS if file.suffix in reader.suffixes), None)

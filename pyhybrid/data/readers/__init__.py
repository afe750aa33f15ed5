"""The readers. A new format is a module with a `read` function, and a line here."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pyhybrid.config import InputConfig
from pyhybrid.data.folders import Folder
from pyhybrid.data.readers import (
    cif,
    connection_tables,
    hydragnn,
    json_graphs,
    ogb,
    other_structures,
    pcqm4mv2,
    pdb,
    poscar,
    qm9,
    smiles_table,
    tu,
    xyz,
    zinc,
)
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.rows import PARQUET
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


_POSCAR = Reader("POSCAR", (".vasp", ".poscar"), poscar.read, "structures")

READERS = (
    Reader("SMILES table", (".csv", ".tsv", ".txt"), smiles_table.read, smiles_table.kind),
    Reader("SMILES table in Parquet", PARQUET, smiles_table.read, smiles_table.kind),
    Reader("SMILES list", (".smi",), smiles_table.read, smiles_table.kind),
    Reader("SDF", (".sdf", ".sd", ".mol"), connection_tables.read, connection_tables.kind),
    Reader("MOL2", (".mol2",), connection_tables.read, connection_tables.kind),
    Reader("XYZ", (".xyz", ".extxyz"), xyz.read, "structures"),
    Reader("CIF", (".cif", ".mmcif"), cif.read, "structures"),
    Reader("PDB", (".pdb", ".ent"), pdb.read, "structures"),
    _POSCAR,
    Reader("JSON lines", (".jsonl", ".ndjson"), json_graphs.read, "graphs"),
)

FOLDER_READERS = (
    FolderReader("OGB", ogb.claims, ogb.read, ogb.kind),
    FolderReader("TU", tu.claims, tu.read, "graphs"),
    FolderReader("HydraGNN store", hydragnn.claims, hydragnn.read, hydragnn.kind, ("y",)),
    FolderReader("PCQM4Mv2", pcqm4mv2.claims, pcqm4mv2.read, "molecules"),
    FolderReader("QM9", qm9.claims, qm9.read, "structures"),
    FolderReader("ZINC", zinc.claims, zinc.read, "molecules"),
)


def reader_by_name(file: File) -> Reader | None:
    suffix = file.suffix
    for reader in READERS:
        if suffix in reader.suffixes:
            return reader
    if "CONTCAR" in file.path.name:  # A folder with both has each structure twice.
        return _POSCAR._replace(format="CONTCAR")
    return _through_ase(other_structures.format_by_name(file))


def reader_by_content(file: File, alone: bool = False) -> Reader | None:
    """For a file whose name tells too little. Given `alone`, it is not there by chance."""
    found = other_structures.format_by_content(file)
    return _through_ase(found or (other_structures.format_by_suffix(file) if alone else None))


@functools.cache
def _through_ase(format: str | None) -> Reader | None:
    if format is None or format == "vasp":
        return _POSCAR if format else None
    read = functools.partial(other_structures.read, format)
    return Reader(f"ASE's {format}", (), read, "structures")

"""The other formats that ASE reads: trajectories, databases and the files of simulation codes."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.objects import record_of, take_apart
from pyhybrid.data.records import Record
from pyhybrid.data.text import File, plain_name
from pyhybrid.errors import InputError, one_line

# The first may unpickle, and the others connect to a server.
_REFUSED = ("bundletrajectory", "mysql", "postgresql")
# ASE only writes these: pictures and scripts.
_WRITTEN = ("eps", "gif", "html", "mp4", "png", "pov", "py", "vti", "vtu", "x3d")
# Files with these endings are mostly something else.
_COMMON = ("com", "config", "dat", "data", "in", "json", "log", "md", "out", "res", "sys")
_HEAD = 50_000  # bytes, as in ASE


def format_by_name(file: File) -> str | None:
    """ASE's name for the format, if the file's name leaves no doubt."""
    name = plain_name(file.path).name
    formats = _formats()
    if matched := next((f.name for f in formats.values() if f.match_name(name)), None):
        return matched
    return None if file.suffix[1:] in _COMMON else format_by_suffix(file)


def format_by_suffix(file: File) -> str | None:
    suffix = file.suffix[1:]
    return next((f.name for f in _formats().values() if suffix in (f.name, *f.extensions)), None)


def format_by_content(file: File) -> str | None:
    head = _head(file)
    return next((f.name for f in _formats().values() if f.match_magic(head)), None)


def _formats() -> dict[str, Any]:
    from ase.io.formats import ioformats

    # Not `can_read`, which would import every format's module.
    return {name: entry for name, entry in ioformats.items() if name not in _REFUSED + _WRITTEN}


def _head(file: File) -> bytes:
    with file.open() as stream:
        return stream.read(_HEAD)


def read(format: str, file: File, settings: InputConfig) -> Iterator[Record]:
    _check_elements(format, file)
    count = 0
    with file.on_disk() as path:
        try:
            for atoms in _structures(path.absolute(), format):
                parts = take_apart(atoms)
                record = record_of(parts, per_node=())
                record.name = record.name or file.stem
                if _is_disordered(atoms):
                    record.error = "it is disordered, with partial occupancies"
                count += 1
                yield record
        except Exception as error:  # ASE lets all kinds through.
            cause = one_line(error)[:200] or type(error).__name__
            where = f", after {count} structures" * bool(count)
            raise InputError(f"{file}{where}: ASE cannot read it as {format}: {cause}") from None
    if not count:
        raise InputError(f"{file}: read as {format}, ASE finds no structure in it")


def _structures(path: Path, format: str) -> Iterator[Any]:
    """Never in ASE's parallel mode, where all MPI ranks would have to read together."""
    import ase.db
    import ase.io

    if format not in ("db", "json"):
        yield from ase.io.iread(path, ":", format, parallel=False, do_not_split_by_at_sign=True)
        return
    if format == "db":  # ASE would add its tables to another program's database.
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.execute("SELECT 1 FROM systems LIMIT 1")
    for row in ase.db.connect(path, format, serial=True, use_lock_file=False).select():
        atoms = row.toatoms()
        atoms.info = {**row.data, **row.key_value_pairs}  # ase.io.read leaves these out.
        yield atoms


def _check_elements(format: str, file: File) -> None:
    """ASE would take LAMMPS's types 1 and 2 for hydrogen and helium."""
    if format == "lammps-dump-text":
        columns = _head(file).partition(b"ITEM: ATOMS")[2].partition(b"\n")[0].split()
        if b"element" not in columns and b"mass" not in columns:
            raise InputError(f"{file} numbers its atom types; dump the column `element` too")
    elif format.startswith("lammps") and b"Masses" not in _head(file):
        raise InputError(f"{file} numbers its atom types, and has no Masses to tell the elements")


def _is_disordered(atoms: Any) -> bool:
    sites = atoms.info.get("occupancy")
    return isinstance(sites, dict) and any(max(site.values()) < 0.99 for site in sites.values())

"""Which files of a folder hold the data, and which may hold their labels."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pyhybrid.config import InputConfig
from pyhybrid.data.folders import Folder, is_folder
from pyhybrid.data.readers import FOLDER_READERS, READERS, Reader, reader_by_content, reader_by_name
from pyhybrid.data.rows import TABLES
from pyhybrid.data.text import File, plain_name
from pyhybrid.errors import InputError


class Contents(NamedTuple):
    reader: Any  # A Reader of each part, or a FolderReader of the only one.
    parts: dict[str, Any]  # By name within the folder; "" for the path itself.
    tables: list[File] = []  # noqa: RUF012
    others: list[str] = []  # noqa: RUF012


def contents_of(path: Path, settings: InputConfig) -> Contents:
    if not is_folder(path):
        file = File(path)
        if reader := reader_by_name(file) or reader_by_content(file, alone=True):
            return Contents(reader, {"": file}, side_tables(path))
        raise InputError(f"{path} is not a file of a known format ({_known()})")
    folder = Folder(path)
    for claimant in FOLDER_READERS:
        if claimant.claims(folder):
            return Contents(claimant, {"": folder})
    if path.suffix == ".bp":
        raise InputError(f"{path} is not a pyhybrid store: it has no pyhybrid.json")
    given = [settings.labels, settings.validation, settings.test]
    return _sort_out(folder, _without(folder, [Path(name) for name in given if name]))


def side_tables(path: Path) -> list[File]:
    """a.sdf.csv for a.sdf, as MoleculeNet has it."""
    table = path.with_name(f"{plain_name(path)}.csv")
    return [File(table)] if table.is_file() else []


def _without(folder: Folder, paths: Collection[Path]) -> dict[str, File]:
    """The folder's files, but not those that have another role."""
    files = dict(folder.items())
    if not paths:
        return files
    taken = {
        os.path.realpath(file.path)
        for path in paths
        for file in (Folder(path).values() if is_folder(path) else [File(path)])
    }
    return {name: file for name, file in files.items() if os.path.realpath(file.path) not in taken}


def _sort_out(folder: Folder, files: dict[str, File]) -> Contents:
    """Data of two formats are refused: they are often the same structures twice."""
    tables = {name: file for name, file in files.items() if file.suffix in TABLES}
    if any(file.suffix != ".txt" for file in tables.values()):  # Then a .txt is a README.
        tables = {name: file for name, file in tables.items() if file.suffix != ".txt"}
    rest = {name: file for name, file in files.items() if file.suffix not in TABLES}
    groups = _group(rest, reader_by_name) or _group(rest, reader_by_content)
    if not groups:
        groups, tables = _group(tables, reader_by_name), {}
    if not groups:
        raise InputError(f"{folder} holds no file of a known format ({_known()})")
    (reader, parts), *others = groups.items()
    if others:
        found = ", ".join(f"{len(group):,} {reader.format}" for reader, group in groups.items())
        first = PurePosixPath(next(iter(parts)))
        ending = f"*{''.join(first.suffixes[-2 if plain_name(first).name != first.name else -1 :])}"
        pattern = folder.base / "**" / (ending if first.suffix else f"{first.name}*")
        raise InputError(
            f"{folder} holds files of several formats ({found}); "
            f"choose with a pattern in quotes, such as '{pattern}'"
        )
    labels = [file for file in tables.values() if file.suffix != ".txt"]
    used = {*parts, *(name for name, file in tables.items() if file in labels)}
    return Contents(reader, parts, labels, [name for name in files if name not in used])


def _group(files: dict[str, File], reader_of: Any) -> dict[Reader, dict[str, File]]:
    groups: dict[Reader, dict[str, File]] = defaultdict(dict)
    for name, file in files.items():
        if reader := reader_of(file):
            groups[reader][name] = file
    return groups


def _known() -> str:
    suffixes = ", ".join(suffix for reader in READERS for suffix in reader.suffixes)
    return f"{suffixes}, POSCAR, or one that ASE reads; plain or compressed"


def record_names(files: Collection[str]) -> dict[str, str]:
    """For each file, the shortest of its stem, its folder and its path that tells it apart."""
    paths = [PurePosixPath(name) for name in files]
    stems = [plain_name(path).stem for path in paths]
    for names in (stems, [path.parent.name for path in paths]):
        if len(set(names)) == len(names) and all(names):
            return dict(zip(files, names, strict=True))
    return {name: str(path.with_name(s)) for name, path, s in zip(files, paths, stems, strict=True)}

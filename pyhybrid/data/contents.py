"""Which files of a folder hold the data, and which may hold their labels."""

import functools
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pyhybrid.config import InputConfig
from pyhybrid.data.folders import Folder, is_folder
from pyhybrid.data.manifest import is_store
from pyhybrid.data.own_tables import holds_predictions, is_result
from pyhybrid.data.readers import FOLDER_READERS, READERS, Reader, reader_by_content, reader_by_name
from pyhybrid.data.rows import TABLES
from pyhybrid.data.text import File, format_suffix, plain_name, stem_and_suffix
from pyhybrid.errors import InputError


class Contents(NamedTuple):
    reader: Any  # A Reader of each part, or a FolderReader of the only one.
    parts: Mapping[str, Any]  # By name within the folder; "" for the path itself.
    tables: list[File] = []  # noqa: RUF012
    others: list[str] = []  # noqa: RUF012


def contents_of(path: Path, settings: InputConfig) -> Contents:
    if not is_folder(path):
        file = File(path)
        if reader := reader_by_name(file) or reader_by_content(file, alone=True):
            return Contents(reader, {"": file}, side_tables(path))
        if file.suffix in (".xls", ".xlsx", ".ods"):
            raise InputError(f"{path} is a workbook; save its sheet as CSV")
        raise InputError(f"{path} is not a file of a known format ({_known()})")
    if is_store(path):
        raise InputError(f"{path} is a store already, which only serves as the whole of --data")
    folder = Folder(path)
    for claimant in FOLDER_READERS:
        if claimant.claims(folder):
            return Contents(claimant, {"": folder})
    if path.suffix == ".bp":
        raise InputError(f"{path} is not a pyhybrid store: it has no pyhybrid.json")
    given = [settings.labels, settings.validation, settings.test]
    return _sort_out(_without(folder, [Path(name) for name in given if name]))


def side_tables(path: Path) -> list[File]:
    """a.sdf.csv for a.sdf, as MoleculeNet has it."""
    table = path.with_name(f"{plain_name(path)}.csv")
    return [File(table)] if table.is_file() and not holds_predictions(File(table)) else []


def _without(folder: Folder, paths: Collection[Path]) -> Folder:
    """The folder's files, but not those that have another role."""
    taken = {
        os.path.realpath(file.path)
        for path in paths
        for file in (Folder(path).values() if is_folder(path) else [File(path)])
    }
    if not taken:
        return folder
    kept = [name for name, file in folder.items() if os.path.realpath(file.path) not in taken]
    if folder and not kept:
        raise InputError(f"all files of {folder} are given for validation, test or labels")
    return folder.only(kept)


def _sort_out(folder: Folder) -> Contents:
    """Data of two formats are refused: they are often the same structures twice."""
    tables = folder.only(name for name in folder if format_suffix(name) in TABLES)
    rest = folder.only(name for name in folder if name not in tables)
    given = tables.only(name for name in tables if not is_result(name, folder))
    tables = given if given or rest else tables  # Results by themselves are meant as data.
    labels = tables.only(name for name, file in tables.items() if file.suffix != ".txt")
    groups = _group(rest, reader_by_name) or _group(rest, reader_by_content)
    if not groups:  # Beside other tables, a .txt is a README.
        groups, labels = _group(labels or tables, reader_by_name), folder.only([])
    groups = groups or _group(rest, functools.partial(reader_by_content, alone=True))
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
    _check_copies(folder, parts)
    unused = [name for name in folder if name not in parts and name not in labels]
    return Contents(reader, parts, list(labels.values()), unused)


def _check_copies(folder: Folder, parts: Collection[str]) -> None:
    """A file that was unpacked beside itself would put the same records in several splits."""
    for name in parts:
        plain = name[: name.rfind("/") + 1] + "".join(stem_and_suffix(name))
        if plain != name and plain in parts:
            raise InputError(
                f"{folder} holds both {plain} and {name}; remove one, or choose with a pattern"
            )


def _group(files: Folder, reader_of: Callable[[File], Reader | None]) -> dict[Reader, Folder]:
    groups: dict[Reader, list[str]] = defaultdict(list)
    for name, file in files.items():
        if reader := reader_of(file):
            groups[reader].append(name)
    return {reader: files.only(names) for reader, names in groups.items()}


def _known() -> str:
    suffixes = ", ".join(suffix for reader in READERS for suffix in reader.suffixes)
    return f"{suffixes}, POSCAR, or one that ASE reads; plain or compressed"


def record_names(files: Collection[str]) -> dict[str, str]:
    """For each file, the shortest of its stem, its folder and its path that tells it apart."""
    stems = [stem_and_suffix(name)[0] for name in files]
    folders = [name.rpartition("/")[0] for name in files]
    for names in (stems, [folder.rpartition("/")[2] for folder in folders]):
        if len(set(names)) == len(names) and all(names):
            return dict(zip(files, names, strict=True))
    return dict(zip(files, map(posixpath.join, folders, stems), strict=True))

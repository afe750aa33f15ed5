"""Splits that come as separate files."""

import functools
import hashlib
import os
import pickle
import re
from collections.abc import Collection

from pyhybrid.config import InputConfig
from pyhybrid.data.names import matching
from pyhybrid.data.records import FILE_COLUMN, UNNAMED, Record
from pyhybrid.data.splits import SPLIT_COLUMN, split_of
from pyhybrid.errors import InputError, some

_STRAY = 0.01  # Up to this share of the files, a name such as test.cif may be chance.
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def split_files(settings: InputConfig) -> dict[str, str]:
    given = {"validation": settings.validation, "test": settings.test}
    paths = {split: path for split, path in given.items() if path}
    if paths and settings.split != "auto":
        raise InputError(f"input.split is {settings.split}, but a file gives the {min(paths)} set")
    return paths


def with_split(record: Record, split: str, keep_own: bool) -> Record:
    """Under the one spelling, since its neighbours may come from other files."""
    own = [record.columns.pop(name) for name in matching(SPLIT_COLUMN, record.columns)]
    record.columns[SPLIT_COLUMN] = own[0] if own and keep_own else split
    return record


def identity(record: Record) -> bytes:
    """The same for a row or frame that was copied from one file to another.

    Its name does not count, since that may be its file's.
    """
    cells = sorted(
        (name.lower(), cell.strip())
        for name, cell in record.columns.items()
        if name.lower() not in (FILE_COLUMN, SPLIT_COLUMN) and not name.startswith(UNNAMED)
    )
    digest = hashlib.blake2b(repr(cells).encode(), digest_size=16)
    digest.update(pickle.dumps((record.item, record.steps)))
    return digest.digest()


def is_split(name: str) -> bool:
    """Whether the file's own name, as against its folder's, is that of a split."""
    return bool(_split_in(name.rpartition("/")[2]))


def splits_by_name(folder: object, files: Collection[str]) -> dict[str, str]:
    """By file, as for ethanol_train.xyz or test/1.cif. Empty if they name no splits."""
    shared = len(os.path.commonpath(["/" + name for name in files])) - 1
    splits = {name: _split_in(name[shared:]) for name in files}
    named = set(splits.values()) - {""}
    tests = sum(split == "test" for split in splits.values())
    if len(named) < 2 and not _STRAY * len(splits) < tests < len(splits):
        return {}
    if others := [name for name, split in splits.items() if not split]:
        raise InputError(
            f"{folder}: some files are named after splits, but not {some(others)}; "
            "choose files with a pattern, --validation and --test, or pass --split random"
        )
    return splits


def _split_in(path: str) -> str:
    """The outermost folder or name that has one decides, also as in testset or MofTest."""
    for part in path.split("/"):
        if found := set(map(_split_named, _WORD.findall(part))) - {""}:
            return found.pop() if len(found) == 1 else ""
    return ""


@functools.lru_cache(256)
def _split_named(word: str) -> str:
    return split_of(re.sub("(data|set)+$", "", word.lower()))

"""What the readers of data sets in several files share."""

from collections.abc import Mapping

import numpy as np

from pyhybrid.data.text import File
from pyhybrid.errors import InputError

Parts = Mapping[str, File]  # By relative name, as in a `Folder`.


def ending_in(parts: Parts, name: str) -> list[str]:
    """At any depth, and compressed or not."""
    likely = (part for part in parts if name in part)
    return [part for part in likely if f"/{part}".removesuffix(".gz").endswith(f"/{name}")]


def optional(parts: Parts, name: str) -> File | None:
    found = ending_in(parts, name)
    if len({part.removesuffix(".gz") for part in found}) > 1:
        raise InputError(f"{parts[found[0]]} and {parts[found[-1]]} are of two data sets; name one")
    return parts[found[0]] if found else None


def required(parts: Parts, name: str) -> File:
    if (file := optional(parts, name)) is None:
        raise InputError(f"{parts} has no {name}")
    return file


def split_cells(source: object, indices: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """Each record's split, or "", from each split's indices, which count from 0."""
    cells = np.full(count, "", object)
    for split, chosen in indices.items():
        if len(outside := chosen[(chosen < 0) | (chosen >= count)]):
            raise InputError(f"{source}: {split} has the index {outside[0]}, of {count:,} records")
        if len(shared := chosen[cells[chosen] != ""]):
            raise InputError(f"{source}: index {shared[0]} is in {cells[shared[0]]} and {split}")
        cells[chosen] = split
    return cells


def label_names(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}_{i}" for i in range(count)]

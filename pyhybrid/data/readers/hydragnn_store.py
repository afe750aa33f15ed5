"""The arrays in HydraGNN's ADIOS2 stores.

For each set and key, `<set>/<key>` holds all graphs, joined along the axis `variable_dim`, and
`variable_offset` and `variable_count` give each graph's slice.
"""

import contextlib
import re
import struct
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from pyhybrid.data.adios_files import open_adios
from pyhybrid.data.folders import Folder
from pyhybrid.data.readers.parts import ending_in
from pyhybrid.errors import InputError, one_line

SPLIT_OF_SET = {"trainset": "train", "valset": "validation", "testset": "test"}
CHUNK_GRAPHS = 256
_DECORATION = re.compile(r".*> : |\x1b\[0m.*")  # around ADIOS2's messages
_LENGTHS = struct.Struct("<QQ")  # Each entry of mmd.0 starts with those of its two parts.

Arrays = dict[str, np.ndarray]


class Store:
    def __init__(self, file: Any) -> None:
        self._file = file
        self._variables = file.available_variables()
        names = [n.removesuffix("/ndata") for n in file.available_attributes() if "/ndata" in n]
        self.sets = [name for name in SPLIT_OF_SET if name in names] or sorted(names)

    def graphs(self, name: str, without: Collection[str] = ()) -> Iterator[Arrays]:
        paths = [PurePosixPath(path) for path in self._variables]
        keys = [p.parent.name for p in paths if p.match(f"{name}/*/variable_count")]
        keys = [key for key in keys if key not in without]
        count = int(np.ravel(self._file.read_attribute(f"{name}/ndata"))[0])
        for start in range(0, count, CHUNK_GRAPHS):
            size = min(CHUNK_GRAPHS, count - start)
            columns = [self._slices(f"{name}/{key}", start, size) for key in keys]
            yield from (dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True))

    def _slices(self, path: str, start: int, size: int) -> list[np.ndarray]:
        axis = int(np.ravel(self._file.read_attribute(f"{path}/variable_dim"))[0])
        offsets, counts = (
            self._file.read(f"{path}/variable_{part}", [start], [size]).astype(int)
            for part in ("offset", "count")
        )
        shape = [int(extent) for extent in self._variables[path]["Shape"].split(",")]
        first, past = int(offsets.min()), int((offsets + counts).max())
        if first < 0 or counts.min() < 0 or past > shape[axis]:
            raise ValueError(f"the slices of {path} lie outside it")
        corner = [first * (dimension == axis) for dimension in range(len(shape))]
        shape[axis] = past - first
        values = self._file.read(path, corner, shape) if all(shape) else np.zeros(shape, int)
        before, starts = (slice(None),) * axis, offsets - first
        return [
            values[*before, part]
            for part in map(slice, starts.tolist(), (starts + counts).tolist())
        ]


def store_in(folder: Folder) -> str | None:
    """Its place, if the folder holds an ADIOS2 store and nothing else."""
    if not (indices := ending_in(folder, "md.idx")):
        return None
    place = indices[0].removesuffix("md.idx")
    return place if all(name.startswith(place) for name in folder) else None


def _check_metadata(folder: Folder) -> None:
    """ADIOS2 reads past the end of these two files if they are cut short, and crashes."""
    for name in ending_in(folder, "md.idx"):
        with folder[name].open() as stream:
            if not stream.read(1):
                raise ValueError(f"{name} is empty")
    for name in ending_in(folder, "mmd.0"):
        with folder[name].open() as stream:
            content, end = stream.read(), 0
        while end + _LENGTHS.size <= len(content):
            end += _LENGTHS.size + sum(_LENGTHS.unpack_from(content, end))
        if end != len(content):
            raise ValueError(f"{name} is cut short or damaged")


@contextlib.contextmanager
def open_store(folder: Folder) -> Iterator[Store]:
    try:
        _check_metadata(folder)
        # The default transport waits for ever at the end of a file that is cut short.
        with (
            folder.on_disk() as path,
            open_adios(path / (store_in(folder) or ""), transport="fstream") as file,
        ):
            if not (store := Store(file)).sets:
                raise ValueError("it has no set of graphs")
            yield store
    except InputError:
        raise
    except (RuntimeError, ValueError, KeyError, IndexError, OSError) as error:
        cause = _DECORATION.sub("", one_line(error))
        raise InputError(
            f"{folder} is not a pyhybrid store (a folder with pyhybrid.json), and cannot be read "
            f"as HydraGNN's: {cause[:200]}"
        ) from None

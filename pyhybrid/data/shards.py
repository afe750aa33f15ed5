"""Blocks of graphs in ADIOS2 files. docs/data.md specifies the format."""

import contextlib
import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyhybrid.data.adios_files import open_adios
from pyhybrid.data.checksums import checksum
from pyhybrid.data.fields import Level, field
from pyhybrid.data.graphs import Graphs, offsets_of
from pyhybrid.data.labels import Label
from pyhybrid.data.manifest import Manifest, damaged
from pyhybrid.data.text import File

_TOPOLOGY = ("node_counts", "edge_counts", "edges")


@dataclass(frozen=True)
class StoredBlock:
    graphs: Graphs
    records: np.ndarray  # Each graph's record number and name.
    names: list[str]
    labels: dict[str, Label]
    skipped: list[tuple[int, str]]


def write_shard(folder: Path, block: StoredBlock) -> dict[str, str]:
    """Write a new ADIOS2 folder, whose name must end in .bp. Returns its files' checksums."""
    import adios2

    adios = adios2.Adios()
    io = adios.declare_io("shard")
    io.set_engine("BP5")
    # Nothing reads the minima and maxima, and one buffer fills faster than the default's chunks.
    io.set_parameters({"StatsLevel": "0", "BufferVType": "malloc"})
    try:
        with adios2.Stream(io, str(folder), "w") as stream:
            for name, values in _variables(block).items():
                if values.size:
                    stream.write(f"0/{name}", np.ascontiguousarray(values))
    except (RuntimeError, OSError) as error:  # Importing gemmi turns the first into the second.
        if "ADIOS2" not in str(error):
            raise
        cause = re.search(r"errno = \d+: ([\w ]+)", str(error))
        raise OSError(f"cannot write {folder}: {cause[1] if cause else 'ADIOS2 failed'}") from None
    (folder / "profiling.json").unlink(missing_ok=True)
    return {file.name: checksum(File(file)) for file in sorted(folder.iterdir())}


def _variables(block: StoredBlock) -> dict[str, np.ndarray]:
    arrays = {name: getattr(block.graphs, name) for name in _TOPOLOGY}
    arrays |= {"records": block.records, "names": _to_json(block.names)}
    arrays |= {f"fields/{name}": values for name, values in block.graphs.columns.items()}
    for i, label in enumerate(block.labels.values()):
        arrays[f"labels/{i}"] = label.values
        if label.texts:
            arrays[f"texts/{i}"] = _to_json(label.texts)
    header = {
        "shapes": {name: values.shape for name, values in arrays.items()},
        "labels": list(block.labels),
        "skipped": block.skipped,
    }
    return {"header": _to_json(header), **arrays}


def _to_json(content: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(content).encode(), np.uint8).copy()


class OpenBlock:
    """A block on disk. It reads only the variables and the `span` of graphs asked for."""

    def __init__(self, store: Path, manifest: Manifest, file: Any, number: int) -> None:
        self._store, self._manifest, self._file, self._number = store, manifest, file, number
        with _reading(store):
            header = json.loads(file.read(f"{number}/header").tobytes())
            self._shapes = header["shapes"]
            self._labels = {name: i for i, name in enumerate(header["labels"])}
            self.skipped = [(record, cause) for record, cause in header["skipped"]]
        self.node_counts, self.edge_counts, self.records = map(
            self._array, ("node_counts", "edge_counts", "records")
        )
        self.offsets = offsets_of(self.node_counts, self.edge_counts)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def geometric(self) -> bool:
        return "fields/positions" in self._shapes

    def names(self) -> list[str]:
        return self._strings("names")

    def graphs(self, fields: Iterable[str], span: range) -> Graphs:
        """With those of the fields that the block has. Without "edge_index", they have no edges."""
        columns = {
            name: self._array(f"fields/{name}", self._rows(field(name).level, span))
            for name in fields
            if f"fields/{name}" in self._shapes
        }
        nodes, edges = (c[span.start : span.stop] for c in (self.node_counts, self.edge_counts))
        if "edge_index" not in fields:
            return Graphs(nodes, np.zeros_like(edges), np.zeros((0, 2)), columns)
        return Graphs(nodes, edges, self._array("edges", self._rows("edge", span)), columns)

    def label(self, name: str, span: range) -> Label:
        summary = self._manifest.labels[name]
        rows = self._rows(summary.level, span)
        if (i := self._labels.get(name)) is None:
            return Label(np.full((len(rows), summary.width), np.nan), [])
        texts = self._strings(f"texts/{i}")[span.start : span.stop]
        return Label(self._array(f"labels/{i}", rows), texts)

    def _rows(self, level: Level, span: range) -> range:
        return range(self.offsets[level][span.start], self.offsets[level][span.stop])

    def _array(self, name: str, rows: range | None = None) -> np.ndarray:
        with _reading(self._store):
            length, *others = self._shapes[name]
            rows = range(length) if rows is None else rows
            start, count = [rows.start, *[0] * len(others)], [len(rows), *others]
            if not all(count):
                return np.zeros(count, int)
            return self._file.read(f"{self._number}/{name}", start, count)

    def _strings(self, name: str) -> list[str]:
        return json.loads(self._array(name).tobytes()) if name in self._shapes else []


def open_blocks(
    store: Path, manifest: Manifest, numbers: Collection[int] | None = None
) -> Iterator[OpenBlock]:
    """All blocks, or those of these rising numbers. Each is open until the next is taken."""
    firsts = np.cumsum([0, *(shard.blocks for shard in manifest.shards)])
    chosen = np.arange(firsts[-1]) if numbers is None else np.array(numbers, int)
    pairs = zip(firsts.searchsorted(chosen, "right") - 1, chosen, strict=True)
    for shard, members in itertools.groupby(pairs, lambda pair: pair[0]):
        with contextlib.ExitStack() as opened:
            with _reading(store):
                file = opened.enter_context(open_adios(store / manifest.shards[shard].path))
            for _, number in members:
                yield OpenBlock(store, manifest, file, int(number - firsts[shard]))


@contextlib.contextmanager
def _reading(store: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError, ValueError, KeyError) as error:
        raise damaged(store, error) from None

"""Blocks of graphs in ADIOS2 files. docs/data.md specifies the format."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyhybrid.data.fields import FIELDS
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.labels import Label
from pyhybrid.data.manifest import Manifest, Shard, checksum, damaged

_TOPOLOGY = ("node_counts", "edge_counts", "edges")


@dataclass(frozen=True)
class StoredBlock:
    graphs: Graphs
    records: np.ndarray  # Each graph's record number and name.
    names: list[str]
    labels: dict[str, Label]
    skipped: list[tuple[int, str]]


def write_shard(store: Path, blocks: Iterable[StoredBlock]) -> Shard:
    """Write the blocks to a new ADIOS2 folder, holding one in memory at a time."""
    import adios2

    count = 0
    adios = adios2.Adios()
    io = adios.declare_io("shard")
    io.set_engine("BP5")
    try:
        with adios2.Stream(io, str(store), "w") as stream:
            for block in blocks:
                for name, values in _variables(block).items():
                    if values.size:
                        stream.write(f"{count}/{name}", np.ascontiguousarray(values))
                stream.engine.perform_data_write()
                count += 1
    except RuntimeError as error:
        if "ADIOS2" not in str(error):
            raise
        raise OSError(f"cannot write {store.name}: {' '.join(str(error).split())}") from None
    (store / "profiling.json").unlink(missing_ok=True)
    return Shard(".", count, {file.name: checksum(file) for file in sorted(store.iterdir())})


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


def read_shards(
    store: Path, manifest: Manifest, encodings: Collection[str], labels: Collection[str]
) -> Iterator[StoredBlock]:
    """The blocks in order, with those of the named encodings and labels that each has."""
    import adios2

    try:
        for shard in manifest.shards:
            with adios2.FileReader(str(store / shard.path)) as file:
                for block in range(shard.blocks):
                    yield _read_block(file, block, encodings, labels)
    except (RuntimeError, ValueError, KeyError) as error:
        raise damaged(store, error) from None


def _read_block(
    file: Any, block: int, encodings: Collection[str], labels: Collection[str]
) -> StoredBlock:
    header = json.loads(file.read(f"{block}/header").tobytes())
    shapes = header["shapes"]

    def array(name: str) -> np.ndarray:
        return file.read(f"{block}/{name}") if all(shapes[name]) else np.zeros(shapes[name], int)

    def strings(name: str) -> list[str]:
        return json.loads(array(name).tobytes()) if name in shapes else []

    fields = [name for name in (*FIELDS, *encodings) if f"fields/{name}" in shapes]
    node_counts, edge_counts, edges = map(array, _TOPOLOGY)
    return StoredBlock(
        Graphs(node_counts, edge_counts, edges, {name: array(f"fields/{name}") for name in fields}),
        array("records"),
        strings("names"),
        {
            name: Label(array(f"labels/{i}"), strings(f"texts/{i}"))
            for i, name in enumerate(header["labels"])
            if name in labels
        },
        [(record, cause) for record, cause in header["skipped"]],
    )

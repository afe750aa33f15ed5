"""Turning a file into a store, at a given path or in the user's cache."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.blocks import read_blocks
from pyhybrid.data.encodings import EncodersFor, add_encodings
from pyhybrid.data.labels import LabelReader
from pyhybrid.data.manifest import (
    Manifest,
    check_shards,
    checksum,
    is_store,
    read_manifest,
    write_manifest,
)
from pyhybrid.data.shaping import shaping
from pyhybrid.data.shards import StoredBlock, write_shard
from pyhybrid.data.sources import Source, open_source
from pyhybrid.data.targets import Wanted, choose_columns
from pyhybrid.errors import InputError
from pyhybrid.files import PARTIAL, atomic_path, cache_folder


def prepare_store(
    data: Path | Source,
    store: Path,
    settings: InputConfig,
    encoders_for: EncodersFor,
    targets: Wanted = (),
) -> None:
    """Write a store. An older one at that path is replaced once the new one is complete.

    All labels are kept; `targets` are only checked, against the first block.
    """
    if os.path.lexists(store) and not is_store(store):
        raise InputError(f"{store} exists and is not a pyhybrid store; choose another path")
    source = open_source(data, settings)
    if not store.exists():
        _write(source, store, settings, encoders_for, targets)
        return
    store = store.resolve()
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=store.parent) as folder:
        replacement = Path(folder, store.name)
        _write(source, replacement, settings, encoders_for, targets)
        store.rename(f"{replacement}.old")
        replacement.rename(store)


def cached_store(
    data: Path | Source, settings: InputConfig, encoders_for: EncodersFor, targets: Wanted = ()
) -> Path:
    """The source if it is a store; else its store in the cache, prepared now if need be."""
    if isinstance(data, Path) and is_store(data):
        return data
    source = open_source(data, settings)
    cache = cache_folder()
    store = cache / f"{_cache_key(source, settings, encoders_for)}.bp"
    if store.exists():
        try:
            check_shards(store, read_manifest(store).shards)
        except InputError:
            shutil.rmtree(store, ignore_errors=True)
        else:
            return store
    try:
        _write(source, store, settings, encoders_for, targets)
    except OSError:
        # A folder is never renamed over another: of processes that race, the first one wins.
        if not is_store(store):
            raise
    return store


def _cache_key(source: Source, settings: InputConfig, encoders_for: EncodersFor) -> str:
    encoders = [[encoder.key for encoder in encoders_for(periodic)] for periodic in (False, True)]
    # With this package's code in the key, a mended reader never meets its predecessor's output.
    code = [checksum(path) for path in sorted(Path(__file__).parent.rglob("*.py"))]
    parts = [source.name, source.checksum(), shaping(settings), encoders, code]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _write(
    source: Source,
    store: Path,
    settings: InputConfig,
    encoders_for: EncodersFor,
    targets: Wanted,
) -> None:
    from tqdm import tqdm

    label_reader = LabelReader(str(source))
    periodic = False

    def blocks(progress: tqdm) -> Iterator[StoredBlock]:
        nonlocal periodic
        first, graph_count, first_error = 1, 0, ""
        forces = False
        for block in read_blocks(source, settings):
            labels = label_reader.read(block, first)
            if targets and not graph_count and len(block.graphs):
                summaries = label_reader.summaries
                chosen, _ = choose_columns(str(source), targets, settings.extra, summaries)
                forces = any(summaries[target.name].width > 1 for target in chosen)
            periodic |= block.graphs.periodic
            records = first + np.array(block.usable, np.int64)
            yield StoredBlock(
                add_encodings(block.graphs, encoders_for(periodic or forces), str(source), records),
                records,
                [block.records[i].name for i in block.usable],
                labels,
                [(first + i, error) for i, error in enumerate(block.errors) if error],
            )
            first += len(block.records)
            graph_count += len(block.graphs)
            first_error = first_error or block.errors[0]
            progress.update(len(block.records))
        if not graph_count:
            raise InputError(f"{source} has no usable record; record 1: {first_error}")

    with (
        atomic_path(store) as scratch,
        tqdm(desc=f"Reading {source.name}", unit=" records", disable=None, leave=False) as progress,
    ):
        # ADIOS2 may add this suffix to a path that lacks it.
        folder = scratch.with_name(f"{scratch.name}.bp")
        shard = write_shard(folder, blocks(progress))
        summaries = label_reader.summaries
        write_manifest(
            folder,
            Manifest(source.name, shaping(settings), periodic, summaries, [shard], source.notes()),
        )
        folder.rename(scratch)

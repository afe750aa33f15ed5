"""Opens a store for training: settles the targets, finds the usable graphs, and splits them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyhybrid.config import InputConfig, graph_kind
from pyhybrid.data.assembly import Assembly, read_column
from pyhybrid.data.dataset import Dataset
from pyhybrid.data.encodings import EncodersFor
from pyhybrid.data.extras import group_extras
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.joins import blaming_tables
from pyhybrid.data.kinds import settle_targets
from pyhybrid.data.manifest import Manifest, check_store
from pyhybrid.data.shaping import check_shaping
from pyhybrid.data.shards import OpenBlock, open_blocks
from pyhybrid.data.splits import column_for, group_of, make_splits
from pyhybrid.data.targets import Wanted, choose_columns
from pyhybrid.errors import InputError
from pyhybrid.ranks import World
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.column import Column


def load_dataset(
    store: Path,
    targets: Wanted,
    encoders_for: EncodersFor,
    settings: InputConfig,
    seed: int,
    world: World | None = None,
) -> Dataset:
    """Of `settings`, only the splits and the inputs matter here.

    The ranks share the checking of the store. The first then goes through its labels.
    """
    ranks = world or World()
    manifest = check_store(store, ranks)
    return ranks.on_first(
        lambda: _index(
            store, _settle(store, manifest, targets, encoders_for, settings), settings, seed
        )
    )


def _settle(
    store: Path,
    manifest: Manifest,
    targets: Wanted,
    encoders_for: EncodersFor,
    settings: InputConfig,
) -> Assembly:
    source, summaries = manifest.source, manifest.labels
    with blaming_tables(lambda: manifest.notes):
        chosen, inputs = choose_columns(source, targets, settings.extra, summaries)
    digests = [
        Column(
            source, name, label.level == "node", np.zeros((0, label.width)), {}, np.zeros(0, int)
        )
        for name, label in ((target.name, summaries[target.name]) for target in chosen)
    ]
    geometric = False
    for block in open_blocks(store, manifest):
        geometric |= block.geometric
        span = range(len(block))
        digests = [c.digest(read_column(manifest, block, c.name, span)) for c in digests]
    settled = settle_targets(chosen, digests)
    for labels in settled:
        if TASKS[labels.config.kind].needs_cell and not manifest.periodic:
            raise InputError(f"{source}: {labels.config.name!r} needs periodic structures")
    local = manifest.periodic or any(labels.config.derivative_of for labels in settled)
    encoders = encoders_for(graph_kind(geometric, local))
    return Assembly(manifest, settled, group_extras(inputs, summaries), encoders)


def _index(store: Path, assembly: Assembly, settings: InputConfig, seed: int) -> Dataset:
    manifest = assembly.manifest
    check_shaping(store, manifest.settings, settings)
    if settings.split == "auto":  # A store keeps the kind of split that it was prepared with.
        settings = dataclasses.replace(settings, split=manifest.settings.get("split", "auto"))
    split_column = column_for(settings, manifest.labels)
    sizes, labelled, dropped = [], [], {}
    given: list[str] = []
    skipped: list[tuple[int, str]] = []
    sample: Graphs | None = None
    label_count = missing_labels = 0
    for number, block in enumerate(open_blocks(store, manifest)):
        graphs, causes = assembly.survey(block)
        cells = _split_cells(block, split_column) if split_column else []
        causes |= {
            record: f"its split is {cell!r}, not train, val, valid, validation or test"
            for record, cell in zip(block.records.tolist(), cells, strict=False)
            if not group_of(cell, settings)
        }
        skipped += sorted([*block.skipped, *causes.items()])
        unusable = np.isin(block.records, list(causes))
        kept = np.flatnonzero(~unusable)
        if causes:
            dropped[number] = np.flatnonzero(unusable)
        graphs = graphs.subset(kept)
        given += [group_of(cells[i], settings) for i in kept] if cells else []
        sizes.append(np.array([block.node_counts[kept], block.edge_counts[kept]], np.int32))
        counts = graphs.label_counts().sum(1)
        labelled.append(counts > 0)
        cell_count = graphs.columns["graph_labels"].size + graphs.columns["atom_labels"].size
        label_count += cell_count
        missing_labels += cell_count - int(counts.sum())
        if len(kept) and (sample is None or (graphs.elements and not sample.elements)):
            node = (graphs.columns["numbers"] > 0).argmax()
            graph = graphs.offsets["node"].searchsorted(node, "right") - 1
            sample = assembly.graphs(block, kept[[graph]])

    node_counts, edge_counts = np.hstack(sizes)
    try:
        splits = make_splits(len(node_counts), given if split_column else None, settings, seed)
    except InputError as error:
        raise InputError(f"{manifest.source}: {error}{_first_skipped(skipped)}") from None
    assert sample is not None
    return Dataset(
        store,
        assembly,
        np.cumsum([0, *(part.shape[1] for part in sizes[:-1])]),
        dropped,
        node_counts,
        edge_counts,
        splits,
        sample,
        skipped,
        label_count,
        missing_labels,
        bool(np.concatenate(labelled)[splits["validation"]].any()),
    )


def _first_skipped(skipped: Sequence[tuple[int, str]]) -> str:
    if not skipped:
        return ""
    record, cause = skipped[0]
    return f"; {len(skipped)} skipped, the first is record {record}: {cause}"


def _split_cells(block: OpenBlock, column: str) -> list[str]:
    label = block.label(column, range(len(block)))
    texts = label.texts or [""] * len(block)
    values = label.values[:, 0].tolist()
    return [
        text or ("" if np.isnan(x) else f"{x:g}") for text, x in zip(texts, values, strict=False)
    ]

"""A store loaded for training: graphs with their encodings, targets and splits."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.encodings import EncodersFor, add_encodings, encoding_names
from pyhybrid.data.fields import FIELDS, Level
from pyhybrid.data.graphs import Graphs, concatenate
from pyhybrid.data.manifest import Manifest, read_manifest
from pyhybrid.data.names import matching
from pyhybrid.data.shards import StoredBlock, read_shards
from pyhybrid.data.splits import SPLIT_COLUMN, make_splits, split_of
from pyhybrid.data.targets import resolve_targets, unusable_cells
from pyhybrid.errors import InputError


@dataclass(frozen=True)
class Dataset:
    graphs: Graphs
    graph_targets: list[str]  # The names of the columns of graph_labels and atom_labels.
    atom_targets: list[str]
    splits: dict[str, np.ndarray]  # Graph indices for "train", "validation" and "test".
    records: np.ndarray  # Each graph's record number, from 1, and its SMILES or id.
    names: list[str]
    skipped: list[tuple[int, str]]  # Record number and cause.
    cutoff: float

    @property
    def fingerprint(self) -> str:
        """Changes with the graphs, the targets' names and values, and the splits."""
        graphs = self.graphs
        digest = hashlib.sha256(json.dumps([self.graph_targets, self.atom_targets]).encode())
        arrays: list[np.ndarray] = [graphs.node_counts, graphs.edges, *self.splits.values()]
        arrays += [graphs.columns[name] for name in FIELDS if name in graphs.columns]
        for values in arrays:
            digest.update(str(values.shape).encode())
            digest.update(values.ravel().data)
        return digest.hexdigest()


def load_dataset(
    store: Path, targets: Sequence[str], encoders_for: EncodersFor, settings: InputConfig, seed: int
) -> Dataset:
    """Load a whole store. Of `settings`, only the split fractions matter here."""
    manifest = read_manifest(store)
    source = manifest.source
    targets = resolve_targets(source, targets, manifest.labels)
    graph_targets = [name for name in targets if manifest.labels[name].level == "graph"]
    atom_targets = [name for name in targets if name not in graph_targets]
    split_column = next(iter(matching(SPLIT_COLUMN, manifest.labels)), None)
    encoders = encoders_for(manifest.periodic)
    encodings = [name for encoder in encoders for name in encoding_names(encoder)]

    parts, records, names, given, skipped = [], [], [], [], []
    for block in read_shards(store, manifest, encodings, {*targets, split_column or ""}):
        cells = _split_cells(block, split_column)
        causes = _unusable(block, manifest, targets)
        if split_column:
            causes |= {
                record: f"its split is {cell!r}, not train, val, valid, validation or test"
                for record, cell in zip(block.records.tolist(), cells, strict=True)
                if not split_of(cell)
            }
        kept = np.flatnonzero(~np.isin(block.records, list(causes)))
        labels = {
            "graph_labels": _label_matrix(block, graph_targets, "graph"),
            "atom_labels": _label_matrix(block, atom_targets, "node"),
        }
        graphs = block.graphs.with_columns(labels).subset(kept)
        parts.append(add_encodings(graphs, encoders, source, block.records[kept]))
        records.append(block.records[kept])
        names += [block.names[i] for i in kept]
        given += [split_of(cells[i]) for i in kept]
        skipped += sorted([*block.skipped, *causes.items()])

    for name in targets:
        if not manifest.labels[name].numbers:
            raise InputError(f"{source}: target {name!r} has no values")
    try:
        splits = make_splits(len(names), given if split_column else None, settings, seed)
    except InputError as error:
        raise InputError(f"{source}: {error}{_first_skipped(skipped)}") from None
    return Dataset(
        concatenate(parts),
        graph_targets,
        atom_targets,
        splits,
        np.concatenate(records),
        names,
        skipped,
        manifest.settings["cutoff"],
    )


def _first_skipped(skipped: Sequence[tuple[int, str]]) -> str:
    if not skipped:
        return ""
    record, cause = skipped[0]
    return f"; {len(skipped)} skipped, the first is record {record}: {cause}"


def _split_cells(block: StoredBlock, column: str | None) -> list[str]:
    if column not in block.labels:
        return [""] * len(block.graphs)
    label = block.labels[column]
    texts = label.texts or [""] * len(block.graphs)
    values = label.values[:, 0].tolist()
    return [
        text or ("" if np.isnan(x) else f"{x:g}") for text, x in zip(texts, values, strict=False)
    ]


def _unusable(block: StoredBlock, manifest: Manifest, targets: Sequence[str]) -> dict[int, str]:
    causes: dict[int, str] = {}
    for name in targets:
        if label := block.labels.get(name):
            summary = manifest.labels[name]
            offsets = block.graphs.offsets[summary.level]
            causes |= unusable_cells(manifest.source, name, label, summary, block.records, offsets)
    return causes


def _label_matrix(block: StoredBlock, targets: Sequence[str], level: Level) -> np.ndarray:
    matrix = np.full((block.graphs.rows(level), len(targets)), np.nan)
    for column, name in enumerate(targets):
        if name in block.labels:
            matrix[:, column] = block.labels[name].values[:, 0]
    return matrix

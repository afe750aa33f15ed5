"""A store loaded for training: graphs with their encodings, targets and splits."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.cells import is_none, one_spelling
from pyhybrid.data.encodings import EncodersFor, add_encodings, encoding_names
from pyhybrid.data.extras import Extras, add_extras, group_extras
from pyhybrid.data.fields import FIELDS, Level
from pyhybrid.data.graphs import Graphs, concatenate
from pyhybrid.data.kinds import read_targets
from pyhybrid.data.manifest import Manifest, read_manifest
from pyhybrid.data.names import matching
from pyhybrid.data.shards import StoredBlock, read_shards
from pyhybrid.data.splits import SPLIT_COLUMN, make_splits, split_of
from pyhybrid.data.targets import Wanted, choose_columns
from pyhybrid.errors import InputError
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.base import Labels
from pyhybrid.tasks.column import Column


@dataclass(frozen=True)
class Dataset:
    graphs: Graphs
    targets: list[Labels]  # In the order of the columns of graph_labels, then of atom_labels.
    extras: Extras
    splits: dict[str, np.ndarray]  # Graph indices for "train", "validation" and "test".
    records: np.ndarray  # Each graph's record number, from 1, and its SMILES or id.
    names: list[str]
    skipped: list[tuple[int, str]]  # Record number and cause.
    cutoff: float
    notes: list[str]  # What was read and left out, for the summary.

    @property
    def graph_targets(self) -> list[str]:
        return [labels.config.name for labels in self.targets if not labels.per_atom]

    @property
    def atom_targets(self) -> list[str]:
        return [labels.config.name for labels in self.targets if labels.per_atom]

    @property
    def differentiated(self) -> bool:
        """Whether forces or stress are among the targets."""
        return any(labels.config.derivative_of for labels in self.targets)

    def labels_of(self, indices: np.ndarray) -> list[Labels]:
        """The targets over some graphs, given in rising order."""
        chosen = np.isin(np.arange(len(self.graphs)), indices)
        atoms = chosen.repeat(self.graphs.node_counts)
        return [t.with_values(t.values[atoms if t.per_atom else chosen]) for t in self.targets]

    @property
    def fingerprint(self) -> str:
        """Changes with the graphs, the targets' names and values, and the splits."""
        graphs = self.graphs
        named = [[labels.config.name, labels.classes] for labels in self.targets]
        digest = hashlib.sha256(json.dumps(named).encode())
        arrays: list[np.ndarray] = [graphs.node_counts, graphs.edges, *self.splits.values()]
        arrays += [graphs.columns[name] for name in FIELDS if name in graphs.columns]
        for values in arrays:
            digest.update(str(values.shape).encode())
            digest.update(values.ravel().data)
        return digest.hexdigest()


def load_dataset(
    store: Path, targets: Wanted, encoders_for: EncodersFor, settings: InputConfig, seed: int
) -> Dataset:
    """Load a whole store. Of `settings`, only the split fractions and the inputs matter here."""
    manifest = read_manifest(store)
    source = manifest.source
    chosen, inputs = choose_columns(source, targets, settings.extra, manifest.labels)
    extras = group_extras(inputs, manifest.labels)
    split_column = next(iter(matching(SPLIT_COLUMN, manifest.labels)), None)
    wanted = {*(target.name for target in chosen), *inputs, split_column or ""}
    encodings = [n for encoder in encoders_for(manifest.periodic) for n in encoding_names(encoder)]
    blocks = list(read_shards(store, manifest, encodings, wanted))

    records = np.concatenate([block.records for block in blocks])
    sizes = np.concatenate([block.graphs.node_counts for block in blocks])
    record_of: dict[Level, np.ndarray] = {"graph": records, "node": records.repeat(sizes)}
    read, causes = read_targets(
        chosen, [_column(blocks, manifest, target.name, record_of) for target in chosen]
    )
    encoders = encoders_for(manifest.periodic or any(t.config.derivative_of for t in read))
    used = {*FIELDS, *(name for encoder in encoders for name in encoding_names(encoder))}

    parts, names, given = [], [], []
    skipped = [entry for block in blocks for entry in block.skipped]
    while blocks:  # Each is freed once its graphs are copied.
        block = blocks.pop(0)
        graphs, lacking = add_extras(block.graphs.select(used), extras, block.labels)
        causes |= {int(block.records[graph]): cause for graph, cause in lacking.items()}
        cells = _split_cells(block, split_column)
        if split_column:
            causes |= {
                record: f"its split is {cell!r}, not train, val, valid, validation or test"
                for record, cell in zip(block.records.tolist(), cells, strict=True)
                if not split_of(cell)
            }
        kept = np.flatnonzero(~np.isin(block.records, list(causes)))
        parts.append(add_encodings(graphs.subset(kept), encoders, source, block.records[kept]))
        names += [block.names[i] for i in kept]
        given += [split_of(cells[i]) for i in kept]
    skipped = sorted([*skipped, *causes.items()])

    try:
        splits = make_splits(len(names), given if split_column else None, settings, seed)
    except InputError as error:
        raise InputError(f"{source}: {error}{_first_skipped(skipped)}") from None
    kept_graphs = ~np.isin(records, list(causes))
    graph_labels, of_graphs = _side_by_side([t for t in read if not t.per_atom], kept_graphs)
    atom_labels, of_atoms = _side_by_side(
        [t for t in read if t.per_atom], kept_graphs.repeat(sizes)
    )
    dataset = Dataset(
        concatenate(parts).with_columns({"graph_labels": graph_labels, "atom_labels": atom_labels}),
        of_graphs + of_atoms,
        extras,
        splits,
        records[kept_graphs],
        names,
        skipped,
        manifest.settings["cutoff"],
        manifest.notes,
    )
    _check_cells(source, dataset)
    return dataset


def _column(
    blocks: Sequence[StoredBlock], manifest: Manifest, name: str, record_of: dict[Level, np.ndarray]
) -> Column:
    level, width = manifest.labels[name].level, manifest.labels[name].width
    values, start = np.full((len(record_of[level]), width), np.nan), 0
    texts: dict[int, str] = {}
    for block in blocks:
        if label := block.labels.get(name):
            values[start : start + len(label.values)] = label.values
            texts |= {row: text for row, text in enumerate(label.texts, start) if text}
        start += block.graphs.rows(level)
    if manifest.labels[name].numbers or not manifest.labels[name].texts:
        texts = {row: text for row, text in texts.items() if not is_none(text)}
    return Column(
        manifest.source, name, level == "node", values, one_spelling(texts), record_of[level]
    )


def _side_by_side(targets: list[Labels], kept: np.ndarray) -> tuple[np.ndarray, list[Labels]]:
    """One matrix of the kept rows, and the targets as views of it."""
    matrix = np.hstack([np.zeros((len(kept), 0)), *(labels.values for labels in targets)])
    matrix = np.ascontiguousarray(matrix[kept])
    views = np.split(matrix, np.cumsum([t.values.shape[1] for t in targets], dtype=int), 1)
    return matrix, [t.with_values(view) for t, view in zip(targets, views, strict=False)]


def _check_cells(source: str, dataset: Dataset) -> None:
    """A structure with no cell has no stress; files often give it zeros."""
    for labels in dataset.targets:
        if TASKS[labels.config.kind].needs_cell:
            if not dataset.graphs.periodic:
                raise InputError(f"{source}: {labels.config.name!r} needs periodic structures")
            labels.values[np.linalg.det(dataset.graphs.columns["cell"]) == 0] = np.nan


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

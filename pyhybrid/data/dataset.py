"""A store, opened for training. Memory holds a few numbers per graph, and reads the rest."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pyhybrid.data.assembly import Assembly
from pyhybrid.data.extras import Extras
from pyhybrid.data.fields import Level, field
from pyhybrid.data.graphs import Graphs, concatenate
from pyhybrid.data.shards import OpenBlock, open_blocks
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.base import Labels

HELD_BYTES = 256 * 2**20  # A set up to this size is read once, and kept.
_PART_BYTES = 8 * 2**20
_LONGEST_GAP_BYTES = 2**18  # Reading through a shorter gap is cheaper than a second read.


@dataclass(frozen=True)
class Dataset:
    """Its graphs are the usable ones, numbered from 0. Methods take rising graph numbers."""

    store: Path
    assembly: Assembly
    block_starts: np.ndarray  # The number of each block's first graph.
    dropped: dict[int, np.ndarray]  # By block, the positions of its graphs that are not usable.
    node_counts: np.ndarray
    edge_counts: np.ndarray
    splits: dict[str, np.ndarray]  # Graph numbers for "train", "validation" and "test".
    sample: Graphs  # One graph, with every field, and with elements if any graph has them.
    skipped: list[tuple[int, str]]  # Record number and cause.
    label_count: int
    missing_labels: int
    validated: bool  # Whether any graph of the validation set has a label.

    def __len__(self) -> int:
        return len(self.node_counts)

    @property
    def targets(self) -> list[Labels]:
        return self.assembly.targets

    @property
    def extras(self) -> Extras:
        return self.assembly.extras

    @property
    def cutoff(self) -> float:
        return self.assembly.manifest.settings["cutoff"]

    @property
    def notes(self) -> list[str]:
        return self.assembly.manifest.notes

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

    def by_target(self, columns: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """Each target's part of graph_labels or atom_labels."""
        parts, starts = [], [0, 0]
        for labels in self.targets:
            start = starts[labels.per_atom]
            starts[labels.per_atom] += TASKS[labels.config.kind].label_width
            matrix = columns["atom_labels" if labels.per_atom else "graph_labels"]
            parts.append(matrix[:, start : starts[labels.per_atom]])
        return parts

    def work(self, indices: np.ndarray) -> np.ndarray:
        """About what each of these graphs costs a model."""
        return self.node_counts[indices] + self.edge_counts[indices]

    def bytes_of(self, nodes: ArrayLike, edges: ArrayLike, graphs: int = 1) -> np.ndarray:
        rows = self._row_bytes
        return np.dot(nodes, rows["node"]) + np.dot(edges, rows["edge"]) + graphs * rows["graph"]

    @functools.cached_property
    def _row_bytes(self) -> dict[Level, float]:
        sizes: dict[Level, float] = {"graph": 40.0, "node": 0.0, "edge": 8.0}  # of the topology
        for name, values in self.sample.columns.items():
            sizes[field(name).level] += values.itemsize * float(np.prod(values.shape[1:]))
        return sizes

    @functools.cached_property
    def held(self) -> bool:
        size = self.bytes_of(self.node_counts.sum(), self.edge_counts.sum(), len(self))
        return bool(size <= HELD_BYTES)

    @functools.cached_property
    def graphs(self) -> Graphs:
        """All of them in memory, whatever the size."""
        return concatenate(list(self._from_store(np.arange(len(self)), True)))

    @property
    def records(self) -> np.ndarray:
        """Each graph's record number, from 1."""
        return np.concatenate([records for records, _ in self.identify(np.arange(len(self)))])

    @property
    def names(self) -> list[str]:
        """Each graph's SMILES or id."""
        return [name for _, names in self.identify(np.arange(len(self))) for name in names]

    def identify(self, indices: np.ndarray) -> Iterator[tuple[np.ndarray, list[str]]]:
        """The record numbers and names, a block at a time."""
        for block, rows in self._blocks(indices):
            names = block.names()
            yield block.records[rows], [names[row] for row in rows]

    def load(self, indices: np.ndarray) -> Graphs:
        if self.held:
            return self.graphs.subset(indices)
        return concatenate(list(self.parts(indices)) or [self.sample.subset(indices)])

    def parts(self, indices: np.ndarray, encoded: bool = True) -> Iterator[Graphs]:
        """The graphs in order, some megabytes at a time. Unless `encoded`, encodings may lack."""
        if not self.held:
            return self._from_store(indices, encoded)
        sizes = self.bytes_of(self.node_counts[indices], self.edge_counts[indices])
        cuts = np.flatnonzero(np.diff(sizes.cumsum() // _PART_BYTES)) + 1
        return map(self.graphs.subset, filter(len, np.split(indices, cuts)))

    def _from_store(self, indices: np.ndarray, encoded: bool) -> Iterator[Graphs]:
        for block, rows in self._blocks(indices):
            sizes = self.bytes_of(block.node_counts, block.edge_counts)
            ends = sizes.cumsum()[rows]
            gaps = np.diff(ends) - sizes[rows[1:]]
            breaks = (gaps > _LONGEST_GAP_BYTES) | (np.diff((ends - ends[0]) // _PART_BYTES) > 0)
            for run in np.split(rows, np.flatnonzero(breaks) + 1):
                yield self.assembly.graphs(block, run, encoded)

    def _blocks(self, indices: np.ndarray) -> Iterator[tuple[OpenBlock, np.ndarray]]:
        """Each block that has some of these graphs, with their positions in it."""
        ends = indices.searchsorted(np.append(self.block_starts, len(self)))
        numbers = np.flatnonzero(np.diff(ends)).tolist()
        blocks = open_blocks(self.store, self.assembly.manifest, numbers)
        for number, block in zip(numbers, blocks, strict=True):
            rows = indices[ends[number] : ends[number + 1]] - self.block_starts[number]
            if number in self.dropped:
                rows = np.delete(np.arange(len(block)), self.dropped[number])[rows]
            yield block, rows

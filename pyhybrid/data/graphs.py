"""A set of graphs held as columns, and the batches drawn from it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from pyhybrid._native import gather_rows, join_graphs
from pyhybrid.data.fields import LAYOUT_FIELDS, Batch, Layout, Level, field


class Graphs:
    """`edges` [E, 2] holds (sender, receiver), numbered within each graph and sorted by receiver.

    `columns` maps a field's name to its rows, one graph after another.
    """

    def __init__(
        self,
        node_counts: ArrayLike,
        edge_counts: ArrayLike,
        edges: np.ndarray,
        columns: Mapping[str, np.ndarray],
    ) -> None:
        self.node_counts = np.asarray(node_counts, np.int64)
        self.edge_counts = np.asarray(edge_counts, np.int64)
        self.edges = np.ascontiguousarray(edges, np.int32)
        self.columns = {
            name: np.ascontiguousarray(values, field(name).dtype)
            for name, values in columns.items()
        }
        self.offsets = offsets_of(self.node_counts, self.edge_counts)
        for name, values in self.columns.items():
            if len(values) != (rows := self.rows(field(name).level)):
                raise ValueError(f"{name} has {len(values)} rows, not {rows}")

    def __len__(self) -> int:
        return len(self.node_counts)

    @property
    def geometric(self) -> bool:
        return "positions" in self.columns

    @property
    def periodic(self) -> bool:
        return "cell" in self.columns

    @property
    def elements(self) -> bool:
        return bool(self.columns["numbers"].any())

    @property
    def layout(self) -> Layout | None:
        """None for molecules and structures."""
        if self.geometric or "atom_categories" in self.columns:
            return None
        present = [name for name in LAYOUT_FIELDS if name in self.columns and name != "numbers"]
        widths = {name: self.columns[name].shape[1] for name in present}
        return {"numbers": 1, **widths} if self.elements else widths

    def rows(self, level: Level) -> int:
        return int(self.offsets[level][-1])

    def label_counts(self) -> np.ndarray:
        """Each graph's number of labels, by column of graph_labels and then of atom_labels."""
        per_graph, per_atom = (~np.isnan(self.columns[n]) for n in ("graph_labels", "atom_labels"))
        atom_counts = np.add.reduceat(per_atom, self.offsets["node"][:-1], dtype=np.int32)
        return np.hstack([per_graph, atom_counts])

    def batch(self, indices: ArrayLike) -> Batch:
        indices = np.asarray(indices)
        ptr, edge_index = join_graphs(
            self.edges, self.offsets["node"], self.offsets["edge"], indices
        )
        arrays = {"ptr": ptr, "edge_index": edge_index, **self._gather(indices)}
        return {name: torch.from_numpy(values) for name, values in arrays.items()}

    def batches(
        self, indices: ArrayLike | None = None, max_nodes: int = 4096, max_edges: int = 131072
    ) -> Iterator[Batch]:
        """The graphs in order, in batches within both bounds; a larger graph comes alone."""
        chosen = np.arange(len(self)) if indices is None else np.asarray(indices, np.int64)
        if len(chosen) == 1:
            yield self.batch(chosen)
            return
        cuts = cut(self.node_counts[chosen], self.edge_counts[chosen], max_nodes, max_edges)
        for start, stop in itertools.pairwise(cuts):
            yield self.batch(chosen[start:stop])

    def subset(self, indices: np.ndarray) -> "Graphs":
        if np.array_equal(indices, self.offsets["graph"][:-1]):
            return self
        edges = gather_rows(self.edges, self.offsets["edge"], indices)
        return Graphs(
            self.node_counts[indices], self.edge_counts[indices], edges, self._gather(indices)
        )

    def with_columns(self, columns: Mapping[str, np.ndarray]) -> "Graphs":
        return Graphs(self.node_counts, self.edge_counts, self.edges, {**self.columns, **columns})

    def _gather(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return {
            name: gather_rows(values, self.offsets[field(name).level], indices)
            for name, values in self.columns.items()
        }


def offsets_of(node_counts: np.ndarray, edge_counts: np.ndarray) -> dict[Level, np.ndarray]:
    """By level, each graph's first row, and then the number of rows."""
    return {
        "graph": np.arange(len(node_counts) + 1),
        "node": _starts(node_counts),
        "edge": _starts(edge_counts),
    }


def _starts(counts: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=starts[1:], dtype=np.int64)
    return starts


def cut(
    node_counts: np.ndarray,
    edge_counts: np.ndarray,
    max_nodes: float,
    max_edges: float,
    max_graphs: float = np.inf,
) -> list[int]:
    """The ends of the longest runs within all bounds, after a 0; a larger graph comes alone."""
    nodes, edges = (_starts(c).astype(float) for c in (node_counts, edge_counts))
    cuts = [0]
    while (start := cuts[-1]) < len(node_counts):
        stop = min(
            nodes.searchsorted(nodes[start] + max_nodes, "right") - 1,
            edges.searchsorted(edges[start] + max_edges, "right") - 1,
            start + max_graphs,
        )
        cuts.append(max(int(stop), start + 1))
    return cuts


class Graph(NamedTuple):
    """One that is yet to be joined. It is unchecked, and so far cheaper to make than `Graphs`."""

    nodes: int
    edges: np.ndarray
    columns: dict[str, np.ndarray]

    def rows(self, level: Level) -> int:
        return 1 if level == "graph" else self.nodes if level == "node" else len(self.edges)


def collect(graphs: Sequence[Graph], least: Mapping[str, tuple[int, ...]]) -> Graphs:
    """`least` has the columns that even no graphs have, with the shapes of their rows."""
    edges = [graph.edges for graph in graphs] or [np.zeros((0, 2))]
    sizes = [graph.nodes for graph in graphs], [len(graph.edges) for graph in graphs]
    return Graphs(*sizes, np.concatenate(edges), _joined_columns(graphs, least))


def concatenate(parts: Sequence[Graphs]) -> Graphs:
    if len(parts) == 1:
        return parts[0]
    return Graphs(
        np.concatenate([part.node_counts for part in parts]),
        np.concatenate([part.edge_counts for part in parts]),
        np.concatenate([part.edges for part in parts]),
        _joined_columns(parts, {}),
    )


def _joined_columns(
    parts: Sequence[Graph | Graphs], least: Mapping[str, tuple[int, ...]]
) -> dict[str, np.ndarray]:
    """A part that lacks a column, as a molecule lacks a cell, gets zeros."""
    examples = {name: values for part in parts for name, values in part.columns.items()}
    columns = {}
    for name, row in {**least, **{name: v.shape[1:] for name, v in examples.items()}}.items():
        level, dtype, _ = field(name)
        pieces = [
            part.columns[name]
            if name in part.columns
            else np.zeros((part.rows(level), *row), dtype)
            for part in parts
        ]
        columns[name] = np.concatenate(
            pieces or [np.zeros((0, *row))], dtype=dtype, casting="unsafe"
        )
    return columns

"""The text format of the TU collection. Its edges may come in any order, so it is read whole."""

from collections.abc import Iterator

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.plain_graphs import PlainGraph
from pyhybrid.data.readers.number_tables import read_numbers
from pyhybrid.data.readers.parts import Parts, label_names, optional, required
from pyhybrid.data.records import Record
from pyhybrid.data.text import stem_and_suffix
from pyhybrid.errors import InputError

_INDICATOR = "_graph_indicator"


def claims(folder: Parts) -> bool:
    return bool(_prefixes(folder))


def _prefixes(folder: Parts) -> list[str]:
    stems = [stem for stem, suffix in map(stem_and_suffix, folder) if suffix.lower() == ".txt"]
    return sorted({stem.removesuffix(_INDICATOR) for stem in stems if stem.endswith(_INDICATOR)})


def read(folder: Parts, settings: InputConfig) -> Iterator[Record]:
    prefix, *others = _prefixes(folder)
    if others:
        raise InputError(f"{folder} holds both {prefix} and {others[0]}; name one data set")
    graph_of_node, edges = _topology(folder, prefix)
    graphs = int(graph_of_node[-1]) + 1
    node_ptr = graph_of_node.searchsorted(np.arange(graphs + 1))
    graph_of_edge = graph_of_node[edges[:, 0]]
    order = graph_of_edge.argsort(kind="stable")
    edge_ptr = graph_of_edge[order].searchsorted(np.arange(graphs + 1))

    def table(level: str, content: str, rows: int) -> np.ndarray:
        """With no columns, if the file is absent."""
        if not (file := optional(folder, f"{prefix}_{level}_{content}.txt")):
            return np.zeros((rows, 0))
        values = read_numbers(file, whole=content == "labels")
        if len(values) != rows:
            raise InputError(f"{file} has {len(values):,} rows, but there are {rows:,} {level}s")
        return values if content == "labels" else values.astype(float)

    x, node_labels = (table("node", c, len(graph_of_node)) for c in ("attributes", "labels"))
    edge_attr, edge_labels = (table("edge", c, len(edges)) for c in ("attributes", "labels"))
    values, classes = (table("graph", c, graphs) for c in ("attributes", "labels"))
    names = [*label_names("class", classes.shape[1]), *label_names("y", values.shape[1])]
    for graph in range(graphs):
        first, past = node_ptr[graph : graph + 2].tolist()
        own = order[edge_ptr[graph] : edge_ptr[graph + 1]]
        item = PlainGraph(
            past - first,
            edges[own].T - first,
            x[first:past],
            edge_attr[own],
            node_labels=node_labels[first:past],
            edge_labels=edge_labels[own],
        )
        cells = map(repr, [*classes[graph].tolist(), *values[graph].tolist()])
        yield Record(item, str(graph + 1), dict(zip(names, cells, strict=True)), size=item.nodes)


def _topology(folder: Parts, prefix: str) -> tuple[np.ndarray, np.ndarray]:
    """Each node's graph, and the edges [E, 2], all numbered from 0."""
    file = required(folder, f"{prefix}{_INDICATOR}.txt")
    graph_of_node = read_numbers(file, whole=True, width=1)[:, 0] - 1
    if not len(graph_of_node):
        raise InputError(f"{file} is empty")
    steps = np.diff(graph_of_node, prepend=-1)
    if len(faults := np.flatnonzero((steps < 0) | (steps > 1) | (graph_of_node < 0))):
        raise InputError(f"{file}, row {faults[0] + 1}: graphs must be numbered 1, 2, 3, in order")
    file = required(folder, f"{prefix}_A.txt")
    edges, nodes = read_numbers(file, whole=True, width=2) - 1, len(graph_of_node)
    if len(faults := np.flatnonzero(((edges < 0) | (edges >= nodes)).any(1))):
        raise InputError(f"{file}, row {faults[0] + 1}: a node is outside 1 to {nodes:,}")
    if len(faults := np.flatnonzero(np.diff(graph_of_node[edges]))):
        raise InputError(f"{file}, row {faults[0] + 1}: the edge joins two graphs")
    return graph_of_node, edges

"""Graphs with no coordinates and no chemistry of their own, from PyG or networkx."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyhybrid._native import both_ways
from pyhybrid.data.atoms import are_elements, type_name
from pyhybrid.data.fields import LAYOUT_FIELDS, Layout, field
from pyhybrid.data.graphs import Graph, Graphs, collect
from pyhybrid.errors import InputError

_LARGEST = float(np.finfo(np.float32).max)


class PlainGraph(NamedTuple):
    """Arrays as PyG names them; None for one that is absent."""

    nodes: int
    edge_index: np.ndarray
    x: np.ndarray | None = None
    edge_attr: np.ndarray | None = None
    z: np.ndarray | None = None
    # Categories, beside an x and an edge_attr of floats.
    node_labels: np.ndarray | None = None
    edge_labels: np.ndarray | None = None


class SmilesWithFeatures(NamedTuple):
    """A molecule of OGB's. It is made from its SMILES, so that the model takes SMILES. Today's
    RDKit rejects a few that OGB's accepted; OGB's own features keep those in their splits."""

    smiles: str
    graph: PlainGraph


def layout_of(items: Iterable[Any]) -> Layout:
    """That of the first sound graph that has edges, since only such a one shows their features."""
    layout: Layout = {}
    for item in items:
        try:
            graph = _graph(item)
        except InputError:
            continue
        layout = _layout(graph)
        if graph.rows("edge"):
            break
    return layout


def describe(item: Any, layout: Layout) -> Graph:
    graph = _graph(item)
    found = _layout(graph)
    if not len(graph.edges):
        found |= {name: width for name, width in layout.items() if field(name).level == "edge"}
    if found != layout:
        raise InputError(f"it has {_in_words(found)}, but should have {_in_words(layout)}")
    return graph


def join(graphs: Sequence[Graph], layout: Layout) -> Graphs:
    return collect(graphs, {name: (width,) for name, width in layout.items()} | {"numbers": ()})


def _layout(graph: Graph) -> Layout:
    columns = graph.columns
    return {
        name: columns[name].size // len(columns[name]) for name in LAYOUT_FIELDS if name in columns
    }


def _in_words(layout: Layout) -> str:
    parts = [f"{width} {LAYOUT_FIELDS[name]}" for name, width in layout.items()]
    return " and ".join(parts) or "no features"


def _graph(item: Any) -> Graph:
    if not isinstance(item, PlainGraph):
        raise InputError(f"expected a PyG Data or a networkx graph, not {type_name(item)}")
    nodes, index = item.nodes, item.edge_index
    if not 0 < nodes < 2**31:
        raise InputError(f"it has {nodes or 'no'} nodes")
    if index.ndim != 2 or len(index) != 2 or (index.size and index.dtype.kind not in "iu"):
        raise InputError("its edge_index is not a [2, edges] array of integers")
    if (undirected := both_ways(index, nodes)) is None:
        raise InputError(f"its edge_index has a node outside 0 to {nodes - 1}")
    edges, origins, parallel = undirected
    columns = {} if item.z is None else {"numbers": item.z.ravel()}
    if item.z is not None and not (item.z.size == nodes and are_elements(item.z)):
        raise InputError("its z is not an atomic number per node")
    of_edges = _features("edge", "edge_attr", item.edge_attr, index.shape[1])
    of_edges |= _features("edge", "edge_labels", item.edge_labels, index.shape[1])
    if parallel:  # They stay if their features differ.
        rows = np.column_stack([edges[:, ::-1], *(v[origins] for v in of_edges.values())])
        _, distinct = np.unique(rows, return_index=True, axis=0)
        edges, origins = edges[distinct], origins[distinct]
    columns |= _features("node", "x", item.x, nodes)
    columns |= _features("node", "node_labels", item.node_labels, nodes)
    columns |= {name: values.take(origins, 0) for name, values in of_edges.items() if len(edges)}
    return Graph(nodes, edges, columns)


def _features(level: str, name: str, values: np.ndarray | None, rows: int) -> dict[str, np.ndarray]:
    """As in PyG, integers are categories and floats are quantities."""
    if values is None or not values.size:
        return {}
    if values.ndim == 0 or len(values) != rows or values.dtype.kind not in "biuf":
        raise InputError(f"its {name} is not a row of numbers for each of its {rows} {level}s")
    values = values.reshape(rows, -1)
    # Far cheaper than `min` and `max` on small arrays. Both find a NaN.
    least, most = values.item(values.argmin()), values.item(values.argmax())
    if values.dtype.kind == "f":
        if not -_LARGEST <= least <= most <= _LARGEST:
            raise InputError(f"its {name} has a value that is not finite")
        return {f"{level}_values": values}
    if least < -128 or most > 127:
        raise InputError(
            f"its {name} has categories outside -128 to 127; give quantities as floats"
        )
    return {f"{level}_codes": values}

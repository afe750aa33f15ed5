"""Graphs with no coordinates and no chemistry of their own, from PyG or networkx."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyhybrid.data.fields import LAYOUT_FIELDS, Layout, field
from pyhybrid.data.graphs import Graphs, concatenate
from pyhybrid.elements import ELEMENTS
from pyhybrid.errors import InputError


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


def layout_of(items: Iterable[Any]) -> Layout:
    """That of the first sound graph that has edges, since only such a one shows their features."""
    layout: Layout = {}
    for item in items:
        try:
            graph = _graph(item)
        except InputError:
            continue
        layout = graph.layout or {}
        if graph.rows("edge"):
            break
    return layout


def describe(item: Any, layout: Layout) -> Graphs:
    graph = _graph(item)
    found = graph.layout or {}
    if not graph.rows("edge"):
        found |= {name: width for name, width in layout.items() if field(name).level == "edge"}
    if found != layout:
        raise InputError(f"it has {_in_words(found)}, but should have {_in_words(layout)}")
    return graph


def join(graphs: Sequence[Graphs], layout: Layout) -> Graphs:
    columns = {name: np.zeros((0, width)) for name, width in layout.items()}
    empty = Graphs([], [], np.zeros((0, 2)), columns | {"numbers": np.zeros(0)})
    return concatenate([empty, *graphs])


def _in_words(layout: Layout) -> str:
    parts = [f"{width} {LAYOUT_FIELDS[name]}" for name, width in layout.items()]
    return " and ".join(parts) or "no features"


def _graph(item: Any) -> Graphs:
    if not isinstance(item, PlainGraph):
        raise InputError(f"expected a PyG Data or a networkx graph, not {type(item).__name__}")
    nodes, index = item.nodes, item.edge_index
    if not nodes:
        raise InputError("it has no nodes")
    if index.ndim != 2 or len(index) != 2 or (index.size and index.dtype.kind not in "iu"):
        raise InputError("its edge_index is not a [2, edges] array of integers")
    if index.size and not 0 <= index.min() <= index.max() < nodes:
        raise InputError(f"its edge_index has a node outside 0 to {nodes - 1}")
    numbers = np.zeros(nodes) if item.z is None else item.z.ravel()
    if item.z is not None and not (
        len(numbers) == nodes and np.isin(numbers, range(1, ELEMENTS + 1)).all()
    ):
        raise InputError("its z is not an atomic number per node")
    of_edges = _features("edge", "edge_attr", item.edge_attr, index.shape[1])
    of_edges |= _features("edge", "edge_labels", item.edge_labels, index.shape[1])
    edges, origins = _undirected(index.astype(np.int64), nodes, list(of_edges.values()))
    columns = {"numbers": numbers, **_features("node", "x", item.x, nodes)}
    columns |= _features("node", "node_labels", item.node_labels, nodes)
    columns |= {name: values[origins] for name, values in of_edges.items() if len(edges)}
    return Graphs([nodes], [len(edges)], edges, columns)


def _features(level: str, name: str, values: np.ndarray | None, rows: int) -> dict[str, np.ndarray]:
    """As in PyG, integers are categories and floats are quantities."""
    if values is None or not values.size:
        return {}
    if values.ndim == 0 or len(values) != rows or values.dtype.kind not in "biuf":
        raise InputError(f"its {name} is not a row of numbers for each of its {rows} {level}s")
    values = values.reshape(rows, -1)
    if values.dtype.kind == "f":
        if not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise InputError(f"its {name} has a value that is not finite")
        return {f"{level}_values": values}
    if values.min() < -128 or values.max() > 127:
        raise InputError(
            f"its {name} has categories outside -128 to 127; give quantities as floats"
        )
    return {f"{level}_codes": values}


def _undirected(
    index: np.ndarray, nodes: int, features: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Edges both ways and sorted by receiver, with no self-loops or exact repeats.

    Also returns, for each, the given edge whose features it has.
    """
    origins = np.flatnonzero(index[0] != index[1])
    senders, receivers = index[:, origins]
    keys, reversed_keys = receivers * nodes + senders, senders * nodes + receivers
    lone = ~np.isin(reversed_keys, keys)
    keys, origins = np.r_[keys, reversed_keys[lone]], np.r_[origins, origins[lone]]
    _, order = np.unique(keys, return_index=True)
    if features and len(order) < len(keys):  # Parallel edges stay if their features differ.
        rows = np.column_stack([keys, *(values[origins] for values in features)])
        _, order = np.unique(rows, return_index=True, axis=0)
    return np.stack([keys[order] % nodes, keys[order] // nodes], 1), origins[order]

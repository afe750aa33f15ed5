"""Plain graphs as JSON lines: an object per graph, with PyG's names or their usual synonyms."""

import functools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.objects import as_array, set_attribute
from pyhybrid.data.plain_graphs import PlainGraph
from pyhybrid.data.records import Record, name_in
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_SYNONYMS = {"node_feat": "x", "atom_type": "x", "edge_feat": "edge_attr", "bonds": "edges"}
_TABLES = ("x", "z", "edge_attr", "edge_index", "edges")


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    for line in filter(str.strip, file.lines()):
        try:
            values = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield Record(error=f"it is not valid JSON: {error}")
            continue
        if not isinstance(values, dict):
            yield Record(error="it is not a JSON object")
            continue
        lists = {_SYNONYMS.get(k) or k: v for k, v in values.items() if isinstance(v, list)}
        columns = {
            key: "" if value is None else str(value)
            for key, value in values.items()
            if not isinstance(value, list | dict) and key != "num_nodes"
        }
        # Arrays at once, since the garbage collector would go through the lists again and again.
        arrays = {name: _array(entries) for name, entries in lists.items()}
        step = functools.partial(_parse, arrays, values.get("num_nodes"))
        size = max(map(len, lists.values()), default=0)
        yield Record(None, name_in(columns), columns, steps=(step,), size=size)


def _parse(given: dict[str, np.ndarray], nodes: Any, record: Record) -> None:
    arrays = dict(given)
    for name, values in arrays.items():
        if name in _TABLES and values.dtype.kind not in "biuf":
            raise InputError(f"its {name} is not a table of numbers")
    x, z, edge_attr = (arrays.pop(name, None) for name in ("x", "z", "edge_attr"))
    if "pos" in arrays:
        raise InputError("it has coordinates, `pos`; save structures as extended XYZ")
    if "edge_index" in arrays:
        index = arrays.pop("edge_index")
    elif "edges" in arrays:  # Each row is two nodes, and then the edge's features.
        rows = arrays.pop("edges")
        rows = rows if rows.size else np.zeros((0, 2), int)
        if rows.ndim != 2 or rows.shape[1] < 2 or not (rows[:, :2] % 1 == 0).all():
            raise InputError("its edges are not rows that start with two node numbers")
        index = rows[:, :2].T.astype(int)
        edge_attr = rows[:, 2:] if edge_attr is None else edge_attr
    else:
        raise InputError("it has no edge_index, edges or bonds")
    if nodes is None:
        nodes = next((len(values) for values in (x, z) if values is not None), None)
    if type(nodes) is not int or not 0 <= nodes <= 10**8:
        raise InputError("it needs x, z or a whole num_nodes, to count its nodes")
    record.item = PlainGraph(nodes, index if index.size else np.zeros((2, 0), int), x, edge_attr, z)
    for name, values in arrays.items():
        if (per_node := name.startswith(("node_", "atom_"))) and len(values) != nodes:
            raise InputError(f"its {name} has {len(values)} rows for {nodes} nodes")
        if not name.startswith("edge_"):
            set_attribute(record, name, values, per_node)


def _array(values: list[Any]) -> np.ndarray:
    array = as_array([np.nan if value is None else value for value in values])
    return array if array.ndim else np.array([], object)

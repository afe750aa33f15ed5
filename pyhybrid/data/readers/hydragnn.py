"""HydraGNN's graphs as records.

HydraGNN keeps per-atom targets among the columns of `x`, and the store does not say which. So
only the atomic number is taken from `x`. Its other columns are labels, which `input.extra` can name
as inputs.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.atoms import Structure, are_elements
from pyhybrid.data.folders import Folder
from pyhybrid.data.objects import set_attribute
from pyhybrid.data.plain_graphs import PlainGraph
from pyhybrid.data.readers.hydragnn_store import (
    CHUNK_GRAPHS,
    SPLIT_OF_SET,
    Arrays,
    Store,
    open_store,
    store_in,
)
from pyhybrid.data.readers.parts import label_names
from pyhybrid.data.records import Kind, Record, name_in
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.errors import InputError, some

_ENCODINGS = ("pe", "rel_pe")  # pyhybrid computes its own.
_EDGES = ("edge_index", "edge_attr")
_CELLS = ("cell", "supercell_size")
_GRAPH_KEYS = (*_EDGES, *_CELLS, "pos", "pbc", "y_loc")


class _Meaning(NamedTuple):
    """What the arrays stand for, judged by the first graphs."""

    numbers: str | None  # The key whose first column holds atomic numbers.
    geometric: bool
    per_atom: set[str]  # Keys, and heads of a packed `y`.


def claims(folder: Folder) -> bool:
    return store_in(folder) is not None


def kind(folder: Folder, settings: InputConfig) -> Kind:
    with open_store(folder) as store:
        return "structures" if _meaning(store).geometric else "graphs"


def read(folder: Folder, settings: InputConfig) -> Iterator[Record]:
    with open_store(folder) as store:
        meaning = _meaning(store)
        for name in store.sets:
            for arrays in store.graphs(name, _ENCODINGS + _EDGES * meaning.geometric):
                record = Record(size=_nodes(arrays))
                try:
                    record.item = _item(arrays, meaning)
                    _add_labels(record, arrays, meaning)
                except ValueError as error:
                    record.error = str(error)
                if name in SPLIT_OF_SET:
                    record.columns[SPLIT_COLUMN] = SPLIT_OF_SET[name]
                record.name = name_in(record.columns)
                yield record


def _meaning(store: Store) -> _Meaning:
    graphs = list(itertools.islice(store.graphs(store.sets[0]), CHUNK_GRAPHS))
    keys = graphs[0]
    if not keys.keys() & {"x", "pos"}:
        raise ValueError("its graphs have neither x nor pos")
    numbers = next(
        (key for key in ("atomic_numbers", "z", "x") if key in keys and _are_elements(graphs, key)),
        None,
    )
    sizes = list(map(_nodes, graphs))
    per_atom = {
        key
        for key in keys
        if "stress" not in key.lower() and [len(graph[key]) for graph in graphs] == sizes
    }
    heads = list(map(_heads, graphs))
    per_atom |= {
        head
        for head in heads[0]
        if not any(len(own[head]) % max(n, 1) for own, n in zip(heads, sizes, strict=True))
    }
    return _Meaning(numbers, bool(numbers and "pos" in keys), per_atom if max(sizes) > 1 else set())


def _are_elements(graphs: Sequence[Arrays], key: str) -> bool:
    return are_elements(np.concatenate([_columns(graph[key])[:, 0] for graph in graphs]))


def _nodes(arrays: Arrays) -> int:
    return len(arrays["x" if "x" in arrays else "pos"])


def _columns(values: np.ndarray) -> np.ndarray:
    return values[:, None] if values.ndim == 1 else values


def _heads(arrays: Arrays) -> Arrays:
    """The parts of a `y` that `y_loc` divides, under names that no key can have."""
    if "y_loc" not in arrays:
        return {}
    bounds = itertools.pairwise(arrays["y_loc"].ravel().tolist())
    return {f"y/{i}": arrays["y"].ravel()[start:stop] for i, (start, stop) in enumerate(bounds)}


def _item(arrays: Arrays, meaning: _Meaning) -> Any:
    numbers = _columns(arrays[meaning.numbers])[:, 0] if meaning.numbers else None
    if not meaning.geometric:
        edge_index = arrays.get("edge_index", np.zeros((2, 0), int))
        return PlainGraph(_nodes(arrays), edge_index, None, arrays.get("edge_attr"), numbers)
    if numbers is None or not are_elements(numbers):
        raise InputError(f"its {meaning.numbers} does not start with atomic numbers")
    cell = next((arrays[key] for key in _CELLS if key in arrays), None)
    if "edge_shifts" in arrays and arrays["edge_shifts"].any() and (cell is None or not cell.any()):
        raise InputError("its edges cross a cell, but the store has no cell")
    return Structure.of_arrays(numbers, arrays["pos"], cell, arrays.get("pbc"))


def _add_labels(record: Record, arrays: Arrays, meaning: _Meaning) -> None:
    heads = _heads(arrays)
    for key, values in arrays.items():
        if key == "x":
            positions = range(meaning.numbers == "x", _columns(values).shape[1])
            for i in positions:
                set_attribute(record, f"x_{i}", _columns(values)[:, i], per_node=True)
            if names := [f"x_{i}" for i in positions]:
                record.notes += (f"x holds labels ({some(names)}); input.extra makes them inputs",)
        elif key == meaning.numbers or key in _GRAPH_KEYS or key.startswith("edge_"):
            continue
        elif values.dtype == np.uint8:
            record.columns[key] = values.tobytes().decode(errors="replace")
        elif not (key == "y" and heads):
            set_attribute(record, key, values, key in meaning.per_atom)
    targets: list[tuple[np.ndarray, bool]] = []
    for head, values in heads.items():
        if head not in meaning.per_atom:
            targets += [(value, False) for value in values]
        elif (values := values.reshape(record.size, -1)).shape[1] == 3:
            targets.append((values, True))  # They may be forces, which must stay together.
        else:
            targets += [(column, True) for column in values.T]
    for name, (values, per_atom) in zip(label_names("y", len(targets)), targets, strict=True):
        set_attribute(record, name, values, per_atom)

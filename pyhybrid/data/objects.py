"""Takes Python objects apart: into an item that becomes a graph, and its other attributes.

PyG and networkx are recognised by their attributes, so neither has to be installed.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pyhybrid.data.atoms import Structure
from pyhybrid.data.plain_graphs import PlainGraph
from pyhybrid.data.records import Record, name_in
from pyhybrid.errors import InputError, one_line

_GEOMETRY = ("z", "pos", "cell", "pbc", "edge_index")
_TOPOLOGY = ("z", "x", "edge_index", "edge_attr")


class Parts(NamedTuple):
    item: Any  # A SMILES, an RDKit Mol, a Structure or a PlainGraph.
    nodes: int  # 0 for a molecule, whose attributes are all of the graph.
    attributes: dict[str, Any]
    per_node: dict[str, bool]  # For those attributes whose level the object states.


def as_list(items: Any) -> list[Any]:
    """Of one item, of any iterable of them, or of a PyG `Batch`."""
    if hasattr(items, "iloc") and hasattr(items, "columns"):
        raise InputError(
            "pass a DataFrame's column of SMILES, or for training save it as a CSV file"
        )
    if hasattr(items, "to_data_list"):
        return items.to_data_list()
    return [items] if is_one_item(items) else list(items)


def is_one_item(value: Any) -> bool:
    if hasattr(value, "to_data_list") or hasattr(value, "iloc"):  # PyG's batches; pandas
        return False
    markers = ("positions", "adj", "to_dict")
    return (
        isinstance(value, str)
        or not (isinstance(value, Iterable) or hasattr(value, "__getitem__"))
        or any(hasattr(type(value), name) for name in markers)
    )


def take_apart(value: Any, coordinates: bool | None = None) -> Parts:
    """A graph with `pos` and `z` is a structure, unless `coordinates` is False."""
    if isinstance(value, str):
        return Parts(value, 0, {}, {})
    if hasattr(type(value), "to_data_list"):
        raise InputError("it is a whole PyG Batch; pass that by itself, not in a list")
    try:
        if hasattr(type(value), "get_positions"):
            return _of_atoms(value)
        if hasattr(value, "edge_index") and hasattr(value, "to_dict"):
            attributes = {name: as_array(entry) for name, entry in value.to_dict().items()}
            attributes.pop("num_nodes", None)
            return _of_graph(value.num_nodes or 0, attributes, {}, coordinates)
        if hasattr(value, "adj"):
            return _of_networkx(value, coordinates)
    except (ValueError, TypeError) as error:
        raise InputError(one_line(error)) from None
    properties = value.GetPropsAsDict() if hasattr(value, "GetPropsAsDict") else {}
    if hasattr(value, "HasProp") and value.HasProp("_Name"):
        properties.setdefault("name", value.GetProp("_Name"))
    return Parts(value, 0, properties, {})


def as_array(value: Any) -> np.ndarray:
    if type(value) is np.ndarray:
        return value
    try:
        return value.numpy(force=True) if hasattr(value, "numpy") else np.asarray(value)
    except ValueError:  # ragged
        return np.array(None)


def record_of(parts: Parts, per_node: Collection[str]) -> Record:
    record = Record(parts.item, parts.item if isinstance(parts.item, str) else "", size=parts.nodes)
    for name, value in parts.attributes.items():
        if not str(name).startswith("edge_"):
            set_attribute(record, str(name), value, parts.per_node.get(name, name in per_node))
    record.name = name_in(record.columns) or record.name
    return record


def set_attribute(record: Record, name: str, value: Any, per_node: bool) -> None:
    """A graph's vector becomes `name_0`, `name_1` and so on, as does a `y` of several per node."""
    values = as_array(value)
    if values.dtype.kind not in "biuf":
        if values.dtype.kind == "U" and values.size == 1 and not per_node:
            record.columns[name] = values.item()
    elif per_node:
        if values.ndim and values.size:
            values = values.reshape(len(values), -1).astype(float)
            if name == "y" and values.shape[1] > 1:
                record.arrays |= {f"y_{i}": column[:, None] for i, column in enumerate(values.T)}
            else:
                record.arrays[name] = values
    else:
        cells = [repr(float(entry)) for entry in values.ravel().tolist()]
        if len(cells) == 1 or "stress" in name.lower():
            record.columns[name] = " ".join(cells)
        else:
            record.columns |= {f"{name}_{i}": cell for i, cell in enumerate(cells)}


def _of_atoms(atoms: Any) -> Parts:
    arrays = {k: v for k, v in atoms.arrays.items() if k not in ("numbers", "positions")}
    results, per_node = _results(atoms) if atoms.calc is not None else ({}, {})
    info = dict(atoms.info)
    arrays = {f"atom_{k}" if k in info else k: v for k, v in arrays.items()}
    per_node |= dict.fromkeys(info, False) | dict.fromkeys(arrays, True)
    return Parts(Structure.of_atoms(atoms), len(atoms), results | info | arrays, per_node)


def _results(atoms: Any) -> tuple[dict[str, Any], dict[str, bool]]:
    """Those of its calculator, and which of them are per atom."""
    from ase.outputs import all_outputs

    # A calculator that several structures share holds the results of only one.
    current = hasattr(atoms.calc, "check_state") and not atoms.calc.check_state(atoms)
    results = atoms.calc.results if current else {}
    return results, {k: "natoms" in all_outputs[k].shapespec for k in results if k in all_outputs}


def _of_networkx(graph: Any, coordinates: bool | None) -> Parts:
    position = {node: i for i, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    pairs = [(position[sender], position[receiver]) for sender, receiver, _ in edges]
    of_nodes = _stacked([values for _, values in graph.nodes(data=True)])
    attributes = {**graph.graph, **of_nodes, "edge_index": np.array(pairs, int).reshape(-1, 2).T}
    if "edge_attr" in (of_edges := _stacked([values for *_, values in edges])):
        attributes["edge_attr"] = of_edges["edge_attr"]
    per_node = dict.fromkeys(graph.graph, False) | dict.fromkeys(of_nodes, True)
    return _of_graph(len(graph), attributes, per_node, coordinates)


def _stacked(rows: list[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: as_array([row.get(name, np.nan) for row in rows]) for name in names}


def _of_graph(
    nodes: int, attributes: dict[str, Any], per_node: dict[str, bool], coordinates: bool | None
) -> Parts:
    if "atomic_numbers" in attributes and "z" not in attributes and "pos" in attributes:
        attributes["z"] = attributes.pop("atomic_numbers")  # as the Open Catalyst sets have it
    # Without `z`, a graph with edges is a plain one. Two columns are a drawing or an image.
    cloud = "edge_index" not in attributes and np.shape(attributes.get("pos", ()))[1:] == (3,)
    geometric = coordinates is not False and "pos" in attributes and (cloud or "z" in attributes)
    if geometric and "z" not in attributes:
        raise InputError(
            "it has `pos` but no `z` and no edges: give the atomic numbers, or name `pos` in "
            "input.extra"
        )
    own = {
        k: as_array(attributes.pop(k))
        for k in (_GEOMETRY if geometric else _TOPOLOGY)
        if k in attributes
    }
    if not geometric:
        edge_index = own.get("edge_index", np.zeros((2, 0), int))
        item = PlainGraph(nodes, edge_index, own.get("x"), own.get("edge_attr"), own.get("z"))
        return Parts(item, nodes, attributes, per_node)
    atoms = Structure.of_arrays(own["z"].ravel(), own["pos"], own.get("cell"), own.get("pbc"))
    return Parts(atoms, nodes, attributes, per_node)

"""Each field of a batch, declared once. G, N and E count graphs, nodes and edges."""

from typing import Literal, NamedTuple

import torch

from pyhybrid.data.categories import ATOM_CATEGORIES, BOND_CATEGORIES

Batch = dict[str, torch.Tensor]
Level = Literal["graph", "node", "edge"]
Layout = dict[str, int]  # The width of each of the `LAYOUT_FIELDS` that a plain graph has.


class Field(NamedTuple):
    level: Level
    dtype: str
    meaning: str


FIELDS = {
    "ptr": Field("graph", "int64", "[G + 1]: graph g has the nodes ptr[g] to ptr[g + 1]"),
    "edge_index": Field("edge", "int64", "[2, E]: sender, receiver; both ways, sorted by receiver"),
    "numbers": Field("node", "uint8", "[N]: atomic numbers; 0 for no element"),
    # Molecules.
    "atom_categories": Field("node", "int8", f"[N, 8]: {', '.join(ATOM_CATEGORIES)}"),
    "bond_categories": Field("edge", "int8", f"[E, 3]: {', '.join(BOND_CATEGORIES)}"),
    # Structures. All but the first are there only if some frame of the set is periodic.
    "positions": Field("node", "float64", "[N, 3], in Å"),
    "shifts": Field("edge", "float64", "[E, 3]: the edge is pos[sender] - pos[receiver] + shift"),
    "cell": Field("graph", "float64", "[G, 3, 3]: lattice vectors as rows; zero if not periodic"),
    "pbc": Field("graph", "uint8", "[G, 3]: 1 for each lattice vector that repeats"),
    # Plain graphs: PyG's x and edge_attr, which are codes if they are integers.
    "node_codes": Field("node", "int8", "[N, a]: categories"),
    "node_values": Field("node", "float32", "[N, a]: quantities"),
    "edge_codes": Field("edge", "int8", "[E, b]: categories"),
    "edge_values": Field("edge", "float32", "[E, b]: quantities"),
    # The extra inputs that the user names.
    "graph_inputs": Field("graph", "float64", "[G, inputs]"),
    "atom_inputs": Field("node", "float64", "[N, columns of inputs]"),
    # Targets: a column each, 3 for forces and 6 for stress. A class is its position. NaN: none.
    "graph_labels": Field("graph", "float64", "[G, columns]"),
    "atom_labels": Field("node", "float64", "[N, columns]"),
    # From a simulation.
    "owned": Field("node", "float64", "[N]: 1 for the atoms whose energy counts, else 0"),
    "inverse_volume": Field("graph", "float64", "[G]: 0 without a cell"),
}
LABELS = ("graph_labels", "atom_labels")

# What training adds to the batch of a step. No store has them, and their rows are of no level.
STEP_FIELDS = {
    "label_counts": "[columns]: the labels in this step, on all ranks together",
    "pair_edges": "[pairs], if padded: the edges whose sender is no later than their receiver",
}

LAYOUT_FIELDS = {
    "numbers": "column of z",
    "node_codes": "integer column(s) of x",
    "node_values": "float column(s) of x",
    "edge_codes": "integer column(s) of edge_attr",
    "edge_values": "float column(s) of edge_attr",
}

# An encoder's outputs are called node_<key> and edge_<key>.
ENCODINGS = {
    "node": Field("node", "float32", "[N, a]: an encoder's values for nodes"),
    "edge": Field("edge", "float32", "[E, b]: an encoder's values for edges"),
}


def field(name: str) -> Field:
    return FIELDS.get(name) or ENCODINGS[name.partition("_")[0]]

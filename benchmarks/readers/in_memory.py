"""Objects that Python hands to `fit` or `predict`, up to their graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ase
import networkx
import numpy as np
import vesin
from rdkit import Chem
from torch_geometric.data import Batch, Data
from torch_geometric.utils import from_networkx, from_rdmol, to_networkx

from benchmarks.readers import generated
from benchmarks.readers.case import Case, Facts
from benchmarks.readers.graphs import pyg_data
from benchmarks.readers.molecules import ogb_graphs, pyg_graphs
from pyhybrid.config import InputConfig
from pyhybrid.data.blocks import build_block
from pyhybrid.data.items import records_of

_LAYOUT = {"node_values": 5, "edge_values": 2}


def _ours(items: Sequence[Any]) -> Facts:
    """As `Predictor.predict` does it."""
    geometric = isinstance(items[0], ase.Atoms)
    layout = _LAYOUT if isinstance(items[0], Data | networkx.Graph) else None
    records = records_of(items, (), geometric)
    graphs = build_block(records, geometric, InputConfig.cutoff, layout).graphs
    return [{**graphs.columns, "edge_counts": graphs.edge_counts}]


def _vesin(frames: Sequence[ase.Atoms]) -> Facts:
    """Its pairs are left unsorted."""
    search, facts = vesin.NeighborList(cutoff=InputConfig.cutoff, full_list=True, n_threads=1), []
    for atoms in frames:
        cell, periodic = atoms.cell.array, atoms.pbc.any()
        pairs, *images = search.compute(atoms.positions, cell, atoms.pbc, "PS" if periodic else "P")
        facts.append({"numbers": atoms.numbers, "edge_counts": len(pairs), "_pairs": pairs})
        facts[-1]["_shifts"] = images[0] @ cell if periodic else None
    return facts


def _collated(graphs: Sequence[Data]) -> Facts:
    batch = Batch.from_data_list(graphs)
    edge_counts = np.bincount(batch.batch[batch.edge_index[0]])
    return [{"node_values": batch.x, "edge_counts": edge_counts, "_all": batch}]


def _networkx_graphs(_: Path, count: int) -> list[networkx.Graph]:
    return [to_networkx(data, ["x"], ["edge_attr"], to_undirected=True) for data in pyg_data(count)]


CASES = (
    Case("{} SMILES in a list", 1, lambda _, n: generated.smiles(n), _ours, {"ogb": ogb_graphs}),
    Case(
        "{} RDKit molecules in a list",
        30,
        lambda _, count: list(map(Chem.MolFromSmiles, generated.smiles(count))),
        _ours,
        {"PyG": lambda mols: pyg_graphs(map(from_rdmol, mols))},
    ),
    Case(
        "{} ase.Atoms of 20 atoms, with neighbours",
        1,
        lambda _, count: generated.frames(count, 20, periodic=False),
        _ours,
        {"vesin": _vesin},
    ),
    Case(
        "{} ase.Atoms of 150 periodic atoms, with neighbours",
        5,
        lambda _, count: generated.frames(count, 150, periodic=True),
        _ours,
        {"vesin": _vesin},
    ),
    Case("{} PyG graphs in a list", 100, lambda _, n: pyg_data(n), _ours, {"PyG": _collated}),
    Case(
        "{} networkx graphs in a list",
        20,
        _networkx_graphs,
        _ours,
        {"PyG": lambda graphs: _collated(list(map(from_networkx, graphs)))},
    ),
)

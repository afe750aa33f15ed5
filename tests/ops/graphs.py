"""Graphs on which the encodings are tested."""

import itertools

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st
from rdkit import Chem
from torch import Tensor


def molecule(smiles: str) -> nx.Graph:
    return nx.Graph(Chem.GetAdjacencyMatrix(Chem.MolFromSmiles(smiles)))


def radius_graph(size: int, radius: float) -> nx.Graph:
    return nx.random_geometric_graph(size, radius, dim=3, seed=0)


def lattice(*sides: int, periodic: bool = False) -> nx.Graph:
    return nx.convert_node_labels_to_integers(nx.grid_graph(sides, periodic=periodic))


GRAPHS = {
    "no node": nx.Graph(),
    "methane": molecule("C"),
    "ethane": molecule("CC"),
    "propane": molecule("CCC"),
    "lone ions": molecule("[Na+].[Cl-]"),
    "sodium acetate": molecule("CC(=O)[O-].[Na+]"),
    "benzene": molecule("c1ccccc1"),
    "cubane": molecule("C12C3C4C1C5C2C3C45"),
    "two toluenes": molecule("Cc1ccccc1.Cc1ccccc1"),
    "drug": molecule("COc1ccc2ccc(O)c(CN3CCN(S(=O)(=O)c4ccn(C)c4)CC3)c2c1"),
    "clique": nx.complete_graph(19),
    "near clique": radius_graph(24, 0.95),
    "star": nx.star_graph(30),
    "binary tree": nx.balanced_tree(2, 5),
    "far twin cliques": nx.barbell_graph(6, 40),
    "lattice": lattice(7, 7),
    "cloud": radius_graph(70, 0.4),
    "scattered cloud": radius_graph(70, 0.17),
}


def collate(graphs: list[nx.Graph]) -> tuple[Tensor, Tensor]:
    """edge_index and ptr. All edges come in networkx's order, and then all of them reversed."""
    ptr = [0, *itertools.accumulate(map(len, graphs))]
    links = [
        (first + low, first + high)
        for graph, first in zip(graphs, ptr, strict=False)
        for low, high in graph.edges
    ]
    one_way = torch.tensor(links, dtype=torch.long).reshape(-1, 2).T
    return torch.cat([one_way, one_way.flip(0)], dim=1), torch.tensor(ptr)


def renumber(edge_index: Tensor, size: int, seed: int) -> tuple[Tensor, Tensor, Tensor]:
    """One graph shuffled: its edge_index, and the new row of each old node and each old edge."""
    random = np.random.default_rng(seed)
    node_rows = torch.tensor(random.permutation(size))
    edge_rows = torch.tensor(random.permutation(edge_index.shape[1]))
    return node_rows[edge_index][:, edge_rows.argsort()], node_rows, edge_rows


@st.composite
def small_graphs(draw: st.DrawFn) -> nx.Graph:
    size, density = draw(st.integers(0, 20)), draw(st.sampled_from([0.05, 0.12, 0.3, 0.9]))
    return nx.gnp_random_graph(size, density, seed=draw(st.integers(0, 10_000)))

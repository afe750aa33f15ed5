"""Graphs on which the encodings are tested."""

import itertools
from collections.abc import Iterable

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from torch import Tensor


def molecule(atoms: int, *chains: list[int]) -> nx.Graph:
    graph = nx.empty_graph(atoms)
    for chain in chains:
        nx.add_path(graph, chain)
    return graph


def radius_graph(size: int, radius: float) -> nx.Graph:
    return nx.random_geometric_graph(size, radius, dim=3, seed=0)


def lattice(*sides: int, periodic: bool = False) -> nx.Graph:
    return nx.convert_node_labels_to_integers(nx.grid_graph(sides, periodic=periodic))


TOLUENE = molecule(7, [*range(7), 1])
DRUG = molecule(
    29,
    [*range(10)],
    [8, *range(10, 18)],
    [18, 16, *range(19, 24)],
    [19, 24, 22],
    [15, 25, 26, 12],
    [2, 28, 27, 5],
    [10, 27],
)

# None has more than the 64 nodes of a GPU's eigensolver, so that a batch of all stays on the GPU.
GRAPHS = {
    "no node": nx.Graph(),
    "methane": molecule(1),
    "ethane": nx.path_graph(2),
    "propane": nx.path_graph(3),
    "lone ions": molecule(2),
    "sodium acetate": molecule(5, [0, 1, 2], [1, 3]),
    "benzene": nx.cycle_graph(6),
    "cubane": nx.cubical_graph(),
    "two toluenes": nx.disjoint_union(TOLUENE, TOLUENE),
    "drug": DRUG,
    "clique": nx.complete_graph(19),
    "near clique": radius_graph(24, 0.95),
    "star": nx.star_graph(30),
    "binary tree": nx.balanced_tree(2, 5),
    "far twin cliques": nx.barbell_graph(6, 40),
    "lattice": lattice(7, 7),
    "cloud": radius_graph(64, 0.4),
    "scattered cloud": radius_graph(64, 0.17),
}


def emulating(names: Iterable[str], *chosen: str) -> list:
    """Test parameters, of which the chosen also run under the GPU emulator."""
    return [pytest.param(name, marks=[pytest.mark.emulated] * (name in chosen)) for name in names]


def run_on(device: torch.device, operator, edge_index: Tensor, ptr: Tensor, *arguments):
    """The operator's two results on a device, brought back to the CPU."""
    results = operator(edge_index.to(device), ptr.to(device), *arguments)
    assert all(result.device.type == device.type for result in results)
    return tuple(result.cpu() for result in results)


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

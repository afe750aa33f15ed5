import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pyhybrid.ops.encodings import laplacian_eigenvectors, laplacian_encodings
from tests.ops.graphs import (
    GRAPHS,
    collate,
    emulating,
    lattice,
    radius_graph,
    renumber,
    run_on,
    small_graphs,
)


def spider(legs: int) -> nx.Graph:
    graph = nx.star_graph(legs)
    graph.add_edges_from((knee, knee + legs) for knee in range(1, legs + 1))
    return graph


# Large enough for the sparse method. The later ones make it widen its block, or give up.
LARGE_GRAPHS = {
    "chain": nx.path_graph(400),
    "ring": nx.cycle_graph(400),
    "large cloud": radius_graph(400, 0.25),
    "expander": nx.random_regular_graph(8, 520, seed=0),
    "torus": lattice(8, 8, 8, periodic=True),
    "wheel": nx.wheel_graph(400),
    "lollipop": nx.lollipop_graph(60, 240),
    "fourteen arms": nx.Graph((max(node - 14, 0), node) for node in range(1, 14 * 40 + 1)),
    "large star": nx.star_graph(300),
    "spider": spider(150),
    "many fragments": nx.disjoint_union_all([nx.path_graph(2 + i % 3) for i in range(100)]),
}
ALL_GRAPHS = GRAPHS | LARGE_GRAPHS


def assert_equals_numpy(device, graph: nx.Graph, k: int) -> None:
    edge_index, ptr = collate([graph])
    source, target = edge_index.numpy()
    laplacian = np.zeros((0, 0))
    if graph:
        laplacian = nx.normalized_laplacian_matrix(graph, range(len(graph))).toarray()
    zero_modes = nx.number_connected_components(graph)
    spectrum, basis = (part[..., zero_modes:] for part in np.linalg.eigh(laplacian))
    found = min(k, len(spectrum))

    values, vectors = (
        part.double().numpy() for part in run_on(device, laplacian_eigenvectors, edge_index, ptr, k)
    )
    np.testing.assert_allclose(values[0], np.pad(spectrum[:k], (0, k - found)), rtol=1e-6)
    np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-6)
    np.testing.assert_allclose(vectors.T @ vectors, np.diag(np.arange(k) < found), atol=1e-6)

    wanted_node, wanted_edge = np.zeros((len(graph), k)), np.zeros((len(source), k))
    for column in range(found):
        space = basis[:, np.abs(spectrum - spectrum[column]) < 1e-9]
        wanted_node[:, column] = np.sqrt(np.mean(space**2, axis=1))
        wanted_edge[:, column] = np.sqrt(np.mean((space[source] - space[target]) ** 2, axis=1))
    node, edge = run_on(device, laplacian_encodings, edge_index, ptr, k)
    np.testing.assert_allclose(node, wanted_node, atol=1e-6)
    np.testing.assert_allclose(edge, wanted_edge, atol=1e-6)


@pytest.mark.parametrize("k", [1, 5, 12])
@pytest.mark.parametrize("name", emulating(ALL_GRAPHS, "two toluenes", "binary tree"))
def test_equals_numpy(device, name, k):
    assert_equals_numpy(device, ALL_GRAPHS[name], k)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(small_graphs(), st.integers(0, 22))
def test_random_graphs_equal_numpy(device, graph, k):
    assert_equals_numpy(device, graph, k)


@pytest.mark.parametrize("name", ALL_GRAPHS)
def test_renumbering_only_moves_rows(device, name):
    edge_index, ptr = collate([ALL_GRAPHS[name]])
    node, edge = run_on(device, laplacian_encodings, edge_index, ptr, 5)
    for seed in range(3):
        shuffled, node_rows, edge_rows = renumber(edge_index, len(node), seed)
        new_node, new_edge = run_on(device, laplacian_encodings, shuffled, ptr, 5)
        torch.testing.assert_close(new_node[node_rows], node, rtol=0, atol=1e-6)
        torch.testing.assert_close(new_edge[edge_rows], edge, rtol=0, atol=1e-6)


def test_long_ring_has_its_closed_forms(device):
    size = 5000
    batch = collate([nx.cycle_graph(size)])
    values, _ = run_on(device, laplacian_eigenvectors, *batch, 5)
    node, _ = run_on(device, laplacian_encodings, *batch, 5)
    waves = np.array([1, 1, 2, 2, 3])
    np.testing.assert_allclose(values[0], 1 - np.cos(2 * np.pi * waves / size), rtol=1e-6)
    np.testing.assert_allclose(node, size**-0.5, rtol=1e-5)


@pytest.mark.parametrize("operator", [laplacian_eigenvectors, laplacian_encodings])
def test_negative_k_is_refused(device, operator):
    with pytest.raises(ValueError, match="k must not be negative"):
        run_on(device, operator, *collate([GRAPHS["benzene"]]), -1)

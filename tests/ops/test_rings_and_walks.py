import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyhybrid import ops
from tests.ops.graphs import GRAPHS, collate, molecule, run_on, small_graphs


def rings_of(graph: nx.Graph) -> tuple[np.ndarray, np.ndarray]:
    node, edge = np.zeros((len(graph), 10)), np.zeros((len(graph.edges), 6))
    for centre in graph:
        rest = nx.restricted_view(graph, [centre], []).copy()
        lengths = {end: nx.shortest_path_length(rest, end) for end in graph[centre]}
        for first, second in itertools.combinations(graph[centre], 2):
            if second in lengths[first]:
                node[centre, min(lengths[first][second] - 1, 9)] += 1
    for row, ends in enumerate(graph.edges):
        if nx.has_path(rest := nx.restricted_view(graph, [], [ends]), *ends):
            edge[row, min(nx.shortest_path_length(rest, *ends) - 2, 5)] = 1
    return node, edge


def walks_of(graph: nx.Graph) -> tuple[np.ndarray, np.ndarray]:
    adjacency = nx.to_numpy_array(graph)
    step = adjacency / adjacency.sum(1, keepdims=True).clip(1)
    powers = np.stack([np.linalg.matrix_power(step, length) for length in range(1, 9)], 2)
    first, second = np.array(graph.edges, int).reshape(-1, 2).T
    return powers.diagonal().T[:, 1:], np.sqrt(powers[first, second] * powers[second, first])[:, :7]


def assert_equal_networkx(device, graphs: list[nx.Graph]) -> None:
    batch = collate(graphs)
    for reference, (node, edge) in (
        (rings_of, run_on(device, ops.ring_encodings, *batch)),
        (walks_of, run_on(device, ops.walk_encodings, *batch, 7)),
    ):
        of_nodes, of_edges = zip(*map(reference, graphs), strict=True)
        np.testing.assert_allclose(node, np.vstack(of_nodes), rtol=1e-6)
        np.testing.assert_allclose(edge, np.vstack(of_edges * 2), rtol=1e-6)


@pytest.mark.parametrize("name", GRAPHS)
def test_they_equal_networkx(device, name):
    assert_equal_networkx(device, [GRAPHS[name]])


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(small_graphs(), min_size=1, max_size=3))
def test_random_batches_equal_networkx(device, graphs):
    assert_equal_networkx(device, graphs)


def test_a_hub_with_more_neighbours_than_one_search_takes(device):
    wheel = nx.wheel_graph(140)
    wheel.add_edge(0, 140)
    assert_equal_networkx(device, [wheel])


def test_wide_frontiers_and_ring_systems_along_a_chain(device):
    chain = nx.path_graph(70)
    chain.add_edges_from([(3, 8), (8, 12), (20, 22), (40, 60), (45, 50)])
    assert_equal_networkx(device, [nx.gnp_random_graph(60, 0.12, seed=0), chain])


def test_the_rings_of_naphthalene_and_of_a_macrocycle(device):
    naphthalene = molecule(10, [*range(10), 0], [0, 5])
    node, edge = run_on(device, ops.ring_encodings, *collate([naphthalene, nx.cycle_graph(30)]))
    assert node[0].tolist() == [0, 0, 0, 2, 0, 0, 0, 1, 0, 0]  # two sixes and the rim of ten
    assert node[1].tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0, 0]
    assert node[10:, -1].all() and edge[:11, 3].all() and edge[11:41, -1].all()

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pyhybrid.ops.encodings import topological_encodings
from tests.ops.graphs import GRAPHS, collate, emulating, renumber, run_on, small_graphs


def node_reference(graph: nx.Graph) -> np.ndarray:
    centrality, eccentricity = {}, {}
    for nodes in nx.connected_components(graph):
        part = graph.subgraph(nodes).copy()
        centrality |= nx.eigenvector_centrality(part, max_iter=100_000, tol=1e-12)
        eccentricity |= nx.eccentricity(part)
    columns = [
        graph.degree,
        nx.closeness_centrality(graph),
        nx.betweenness_centrality(graph),
        centrality,
        nx.pagerank(graph, max_iter=1000, tol=1e-12),
        nx.clustering(graph),
        nx.core_number(graph),
        nx.harmonic_centrality(graph),
        eccentricity,
    ]
    return np.array([[column[node] for column in columns] for node in graph]).reshape(-1, 9)


def edge_reference(graph: nx.Graph) -> np.ndarray:
    betweenness = nx.edge_betweenness_centrality(graph)
    scores = (nx.jaccard_coefficient, nx.adamic_adar_index, nx.preferential_attachment)
    columns = [[value for *_, value in score(graph, graph.edges)] for score in scores]
    return np.array([[betweenness[edge] for edge in graph.edges], *columns]).T


def assert_equals_networkx(device, graphs: list[nx.Graph]) -> None:
    node, edge = run_on(device, topological_encodings, *collate(graphs))
    assert node.dtype == edge.dtype == torch.float32
    wanted_edge = np.vstack([edge_reference(graph) for graph in graphs] * 2)
    wanted_node = np.vstack([node_reference(graph) for graph in graphs])
    np.testing.assert_allclose(node, wanted_node, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(edge, wanted_edge, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", emulating(GRAPHS, "sodium acetate", "far twin cliques"))
def test_equals_networkx(device, name):
    assert_equals_networkx(device, [GRAPHS[name]])


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(small_graphs(), min_size=1, max_size=3))
def test_random_batches_equal_networkx(device, graphs):
    assert_equals_networkx(device, graphs)


@pytest.mark.parametrize("name", GRAPHS)
def test_renumbering_only_moves_rows(device, name):
    edge_index, ptr = collate([GRAPHS[name]])
    node, edge = run_on(device, topological_encodings, edge_index, ptr)
    for seed in range(5):
        shuffled, node_rows, edge_rows = renumber(edge_index, len(node), seed)
        new_node, new_edge = run_on(device, topological_encodings, shuffled, ptr)
        torch.testing.assert_close(new_node[node_rows], node, rtol=1e-6, atol=1e-7)
        torch.testing.assert_close(new_edge[edge_rows], edge, rtol=1e-6, atol=1e-7)


def test_long_chain_has_its_closed_forms(device):
    size = 2000
    node, _ = run_on(device, topological_encodings, *collate([nx.path_graph(size)]))
    before = np.arange(size)
    after = before[::-1]
    wave = np.sin(np.pi * (before + 1) / (size + 1))
    np.testing.assert_allclose(node[:, 2], 2 * before * after / (size - 1) / (size - 2), rtol=1e-6)
    np.testing.assert_allclose(node[:, 3], wave / np.linalg.norm(wave), rtol=1e-5)
    np.testing.assert_array_equal(node[:, 8], np.maximum(before, after))


def test_more_shortest_paths_than_a_double_can_count(device):
    rings = 1030  # squares that share corners: 2^1030 paths from end to end
    graph = nx.Graph()
    for corner in range(0, 3 * rings, 3):
        nx.add_cycle(graph, [corner, corner + 1, corner + 3, corner + 2])
    node, edge = run_on(device, topological_encodings, *collate([graph]))
    # Half of the paths between the two sides of a square pass each of its free corners.
    size, before = len(graph), 3 * np.arange(rings) + 1
    wanted = before * (size - 2 - before) / (size - 1) / (size - 2)
    np.testing.assert_allclose(node[1::3, 2], wanted, rtol=1e-6)
    assert edge.isfinite().all()

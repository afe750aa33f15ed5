"""The 13 topological encodings and 5 Laplacian eigenvectors, against igraph and LAPACK."""

from collections.abc import Iterator

import igraph
import numpy as np
import torch
from scipy.linalg import lapack

from benchmarks.inputs import bond_adjacency, molecule_smiles, point_cloud
from benchmarks.timing import Comparison, threads, time_in_turns
from pyhybrid.ops.encodings import laplacian_eigenvectors, topological_encodings

K = 5


def igraph_encodings(size: int, links: np.ndarray) -> tuple[np.ndarray, ...]:
    """Node and edge measures, eigenvalues and vectors of a connected graph with these [M, 2] links.

    Each measure takes the faster of igraph's routine and dense linear algebra.
    """
    graph = igraph.Graph(size, links.tolist())
    low, high = links.T
    adjacency = np.zeros((size, size))
    adjacency[low, high] = adjacency[high, low] = 1
    degree = adjacency.sum(1)

    link_pairs = np.array(graph.edge_betweenness())
    node_pairs = np.bincount(links.ravel(), link_pairs.repeat(2)) - (size - 1)
    distances = np.array(graph.distances(), dtype=float)
    if size < 64:
        centrality = np.abs(lapack.dsyevr(adjacency, range="I", il=size, iu=size)[1][:, 0])
    else:
        centrality = np.array(graph.eigenvector_centrality())
        centrality /= np.linalg.norm(centrality)
    node = np.array(
        [
            degree,
            (size - 1) / distances.sum(1),
            node_pairs / ((size - 1) * (size - 2)),
            centrality,
            graph.pagerank(),
            graph.transitivity_local_undirected(mode="zero"),
            graph.coreness(),
            (1 / (distances + np.eye(size))).sum(1) - 1,
            distances.max(1),
        ]
    )

    common = (adjacency @ adjacency)[low, high]
    adamic_adar = (adjacency / np.log(np.maximum(degree, 2)) @ adjacency)[low, high]
    edge = np.array(
        [
            link_pairs * (2 / (size * (size - 1))),
            common / (degree[low] + degree[high] - common),
            adamic_adar,
            degree[low] * degree[high],
        ]
    )

    scale = degree**-0.5
    laplacian = np.eye(size) - adjacency * scale * scale[:, None]
    values, vectors, *_ = lapack.dsyevr(laplacian, range="I", il=2, iu=K + 1)
    return node.T, edge.T, values[:K], vectors


def compare(work: str, adjacencies: list[np.ndarray]) -> Comparison:
    graphs = [(len(matrix), np.argwhere(np.triu(matrix))) for matrix in adjacencies]
    offsets = np.cumsum([0] + [size for size, _ in graphs])
    one_way = np.concatenate(
        [links + first for (_, links), first in zip(graphs, offsets[:-1], strict=True)]
    )
    edge_index = torch.tensor(np.concatenate([one_way, one_way[:, ::-1]]).T).contiguous()
    ptr = torch.tensor(offsets)

    def baseline() -> list[tuple[np.ndarray, ...]]:
        return [igraph_encodings(size, links) for size, links in graphs]

    def ours() -> tuple[torch.Tensor, ...]:
        return *topological_encodings(edge_index, ptr), *laplacian_eigenvectors(edge_index, ptr, K)

    node, edge, values, vectors = (result.numpy() for result in ours())
    wanted_node, wanted_edge, wanted_values, wanted_vectors = map(
        np.vstack, zip(*baseline(), strict=True)
    )
    np.testing.assert_allclose(node, wanted_node, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(edge, np.tile(wanted_edge, (2, 1)), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(values, wanted_values, rtol=1e-5)
    # A vector is fixed, up to sign, only if its eigenvalue does not repeat.
    overlaps = np.abs(np.add.reduceat(vectors * wanted_vectors, offsets[:-1]))
    distinct = np.diff(wanted_values).min(1) > 1e-6
    np.testing.assert_allclose(overlaps[distinct, :-1], 1, atol=1e-5)

    seconds = time_in_turns({"baseline": baseline, "ours": ours})
    each = {name: total / len(graphs) for name, total in seconds.items()}
    return Comparison(work, "igraph + LAPACK", each["baseline"], each["ours"], target=5)


def run() -> Iterator[Comparison]:
    inputs = {
        "encodings, per ZINC molecule, one core": [
            bond_adjacency(smiles) for smiles in molecule_smiles(1024)
        ],
        "encodings, per graph of 200 atoms with 31 neighbours, one core": [
            point_cloud(200, 31, seed)[1] for seed in range(16)
        ],
    }
    with threads(1):
        yield from (compare(work, adjacencies) for work, adjacencies in inputs.items())

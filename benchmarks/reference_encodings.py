"""The encodings of one connected graph from public libraries, given its size and links [M, 2].

Each measure takes the faster of igraph's routine and dense or sparse linear algebra.
"""

import igraph
import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import eigsh

_MOST_DENSE_NODES = 500


def _adjacency(size: int, links: np.ndarray) -> np.ndarray | sparse.csr_array:
    low, high = links.T
    if size > _MOST_DENSE_NODES:
        upper = sparse.csr_array((np.ones(len(links)), (low, high)), (size, size))
        return upper + upper.T
    adjacency = np.zeros((size, size))
    adjacency[low, high] = adjacency[high, low] = 1
    return adjacency


def topology(size: int, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The measures of nodes, and of links."""
    graph, adjacency = igraph.Graph(size, links.tolist()), _adjacency(size, links)
    (low, high), degree = links.T, adjacency.sum(1)

    link_pairs = np.array(graph.edge_betweenness())
    node_pairs = np.bincount(links.ravel(), link_pairs.repeat(2)) - (size - 1)
    distances = np.array(graph.distances(), dtype=float)
    if size < 64:
        centrality = np.abs(lapack.dsyevr(adjacency, range="I", il=size, iu=size)[1][:, 0])
    elif size > _MOST_DENSE_NODES:  # igraph's iteration gives up on a long chain
        centrality = np.abs(eigsh(adjacency, 1, which="LA", ncv=60)[1][:, 0])
    else:
        centrality = np.array(graph.eigenvector_centrality())
        centrality /= np.linalg.norm(centrality)
    node = [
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

    common = (adjacency @ adjacency)[low, high]
    edge = [
        link_pairs * (2 / (size * (size - 1))),
        common / (degree[low] + degree[high] - common),
        (adjacency * (1 / np.log(np.maximum(degree, 2))) @ adjacency)[low, high],
        degree[low] * degree[high],
    ]
    return np.array(node).T, np.array(edge).T


def eigenvectors(size: int, links: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The smallest eigenvalues of the Laplacian after zero, and their vectors."""
    adjacency, count = _adjacency(size, links), min(count, size - 1)
    scale = adjacency.sum(1) ** -0.5
    if size > _MOST_DENSE_NODES:
        laplacian = sparse.eye_array(size) - adjacency * scale * scale[:, None]
        values, vectors = eigsh(laplacian.tocsc(), count + 1, sigma=-1e-6)
        return values[1:], vectors[:, 1:]
    laplacian = np.eye(size) - adjacency * scale * scale[:, None]
    values, vectors, *_ = lapack.dsyevr(laplacian, range="I", il=2, iu=count + 1)
    return values[:count], vectors


def returns(size: int, links: np.ndarray, count: int) -> np.ndarray:
    """Each node's probabilities of being back after 2 ... count + 1 steps of a random walk."""
    adjacency = _adjacency(size, links)
    scale = adjacency.sum(1) ** -0.5
    powers = [(adjacency * scale * scale[:, None]).astype(np.float32)]
    for _ in range(count // 2):
        powers.append(powers[-1] @ powers[0])
    return np.array([(powers[n // 2] * powers[(n + 1) // 2]).sum(1) for n in range(count)]).T


def rings(size: int, links: np.ndarray) -> list[tuple[int, ...]]:
    """The links of each smallest ring. That is less than ours, which counts them on the nodes."""
    return igraph.Graph(size, links.tolist()).minimum_cycle_basis(use_cycle_order=False)

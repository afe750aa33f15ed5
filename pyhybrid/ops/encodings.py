"""Topological and Laplacian encodings of a batch of graphs; docs/encodings.md defines them.

All take `edge_index` (2 x E, int64, batch-wide node numbers) and `ptr` (G + 1 node offsets), and
describe the simple undirected graph: the order, direction and repeats of edges do not matter, and
the rows of self-loops are zero. `nodes` is `ptr[-1]`; pass it to spare `torch.compile` a size that
depends on data. Results are float32.
"""

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401  (registers the operators)


def _node_count(ptr: Tensor, nodes: int | None) -> int:
    if nodes is not None:
        return nodes
    if ptr.dim() != 1 or ptr.numel() == 0:
        raise ValueError("ptr must be a vector of node offsets that starts at 0")
    return int(ptr[-1].item())


def topological_encodings(
    edge_index: Tensor, ptr: Tensor, nodes: int | None = None
) -> tuple[Tensor, Tensor]:
    """Node [N, 9] and edge [E, 4] measures, as networkx defines them, not standardised.

    Nodes: degree, closeness, betweenness, eigenvector centrality, PageRank, clustering, core
    number, harmonic centrality, eccentricity. Edges: betweenness, Jaccard coefficient,
    Adamic-Adar index, preferential attachment.
    """
    return torch.ops.pyhybrid.topological_encodings(edge_index, ptr, _node_count(ptr, nodes))


def ring_encodings(
    edge_index: Tensor, ptr: Tensor, nodes: int | None = None
) -> tuple[Tensor, Tensor]:
    """Node [N, 10] and edge [E, 6] ring sizes. Column c is for rings of 3 + c nodes, and the last
    for all larger ones too.

    A node counts the pairs of its edges whose smallest common ring has that size. An edge has a one
    for its smallest ring, if it is on any.
    """
    return torch.ops.pyhybrid.ring_encodings(edge_index, ptr, _node_count(ptr, nodes))


def walk_encodings(
    edge_index: Tensor, ptr: Tensor, k: int, nodes: int | None = None
) -> tuple[Tensor, Tensor]:
    """Node [N, k] and edge [E, k] probabilities of random walks.

    Node i has those of being back after 2 ... k + 1 steps. Edge (i, j) has the geometric mean of
    those of going from i to j, and from j to i, in 1 ... k steps.
    """
    return torch.ops.pyhybrid.walk_encodings(edge_index, ptr, k, _node_count(ptr, nodes))


def laplacian_eigenvectors(
    edge_index: Tensor, ptr: Tensor, k: int, nodes: int | None = None
) -> tuple[Tensor, Tensor]:
    """The k smallest non-zero eigenvalues [G, k] of I - D^-1/2 A D^-1/2, and unit vectors [N, k].

    A graph with fewer gets zero columns. Signs, and the basis at a repeated eigenvalue, change
    with the order of nodes and edges; `laplacian_encodings` does not.
    """
    return torch.ops.pyhybrid.laplacian_eigenvectors(edge_index, ptr, k, _node_count(ptr, nodes))


def laplacian_encodings(
    edge_index: Tensor, ptr: Tensor, k: int, nodes: int | None = None
) -> tuple[Tensor, Tensor]:
    """Node [N, k] and edge [E, k] magnitudes of the eigenvectors, free of sign and basis.

    With V an orthonormal basis of the whole eigenspace of the c-th eigenvalue, column c holds the
    root mean square of V[i] on node i, and of V[i] - V[j] on edge (i, j).
    """
    return torch.ops.pyhybrid.laplacian_encodings(edge_index, ptr, k, _node_count(ptr, nodes))

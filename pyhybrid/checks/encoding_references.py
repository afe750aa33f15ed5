"""The graph encodings from their definitions, as dense float64 algebra on one graph at a time."""

import torch
from torch import Tensor

_SAME_EIGENVALUE = 1e-9
_DAMPING = 0.85

Pair = tuple[Tensor, Tensor]


def _ratio(numerator: Tensor, denominator: Tensor | int) -> Tensor:
    return (numerator / denominator).nan_to_num(nan=0, posinf=0, neginf=0)


def _shortest_paths(adjacency: Tensor) -> Pair:
    """The length of the shortest paths between all nodes, NaN if there is none, and their count."""
    counts = fresh = torch.eye(len(adjacency), dtype=adjacency.dtype)
    lengths = torch.where(counts > 0, 0, counts + torch.nan)
    for length in range(1, len(adjacency)):
        fresh = fresh @ adjacency * (counts == 0)
        if not fresh.any():
            break
        lengths[fresh > 0] = length
        counts = counts + fresh
    return lengths, counts


def _centrality(adjacency: Tensor, connected: Tensor) -> Tensor:
    centrality = torch.empty_like(adjacency[0])
    for inside in connected.unique(dim=0):
        values, vectors = torch.linalg.eigh(adjacency[inside][:, inside])
        leading = vectors[:, values > values[-1] - _SAME_EIGENVALUE]
        limit = leading @ leading.sum(0)  # of a power iteration from all ones
        centrality[inside] = limit / limit.norm()
    return centrality


def _core_numbers(adjacency: Tensor) -> Tensor:
    cores, left = torch.zeros_like(adjacency[0]), torch.ones_like(adjacency[0])
    while left.any():
        while (weak := (left > 0) & (adjacency @ left <= cores)).any():
            left[weak] = 0
        cores += left
    return cores


def topological_reference(adjacency: Tensor) -> Pair:
    """The measures of the nodes [n, 9], and of the edges [n, n, 4] with zeros for other pairs."""
    size, degree, common = len(adjacency), adjacency.sum(1), adjacency @ adjacency
    lengths, counts = _shortest_paths(adjacency)
    connected, distances = counts > 0, lengths.nan_to_num()

    def pairs_over(start: int, end: int) -> Tensor:
        on_a_path = lengths[start, :, None] + lengths[start, end] + lengths[end] == lengths
        return (counts[start, :, None] * counts[end] / counts)[on_a_path].sum()

    others = connected.sum(1) - 1
    node_pairs = torch.stack([pairs_over(node, node) for node in range(size)]) - 2 * others - 1
    link_pairs = torch.zeros_like(adjacency)
    for low, high in adjacency.triu().nonzero().tolist():
        link_pairs[low, high] = link_pairs[high, low] = pairs_over(low, high)
    walk = torch.where(degree > 0, adjacency / degree, 1 / size)
    pagerank = torch.linalg.inv(torch.eye(size) - _DAMPING * walk).mean(1) * (1 - _DAMPING)
    node = [
        degree,
        _ratio(others**2, distances.sum(1) * (size - 1)),
        _ratio(node_pairs, (size - 1) * (size - 2)),
        _centrality(adjacency, connected),
        pagerank,
        _ratio((common * adjacency).sum(1), degree * (degree - 1)),
        _core_numbers(adjacency),
        _ratio(torch.ones(()), distances).sum(1),
        distances.amax(1),
    ]
    edge = [
        _ratio(2 * link_pairs, size * (size - 1)),
        _ratio(common, degree[:, None] + degree - common),
        _ratio(adjacency, degree.log()) @ adjacency,
        degree[:, None] * degree,
    ]
    return torch.stack(node, dim=1), torch.stack(edge, dim=2) * adjacency[..., None]


def ring_reference(adjacency: Tensor) -> Pair:
    """The counts on the nodes [n, 10], and the marks of the edges [n, n, 6]."""
    size = len(adjacency)
    node, edge = adjacency.new_zeros(size, 10), adjacency.new_zeros(size, size, 6)
    for centre, row in enumerate(adjacency):
        ends = row.nonzero().squeeze(1)
        seen = fresh = torch.eye(size, dtype=torch.bool)[ends]
        seen = seen.index_fill(1, torch.tensor(centre), True)
        for column in range(size):
            fresh = (fresh.double() @ adjacency > 0) & ~seen
            if not fresh.any():
                break
            seen = seen | fresh
            node[centre, min(column, 9)] += fresh[:, ends].sum() / 2
            edge[
                centre, ends[fresh[:, ends].any(1) & ~edge[centre, ends].any(1)], min(column, 5)
            ] = 1
    return node, edge


def walk_reference(adjacency: Tensor, k: int) -> Pair:
    """The probabilities on the nodes [n, k], and on the edges [n, n, k]."""
    step = _ratio(adjacency, adjacency.sum(1, keepdim=True))
    powers = torch.stack([step.matrix_power(length) for length in range(1, k + 2)], 2)
    both_ways = (powers * powers.transpose(0, 1)).sqrt() * adjacency[..., None]
    return powers.diagonal().T[:, 1:], both_ways[..., :-1]


def spectrum_reference(adjacency: Tensor) -> Pair:
    """All non-zero eigenvalues of the Laplacian, and their vectors as columns."""
    degree = adjacency.sum(1)
    laplacian = _ratio(degree.diag() - adjacency, (degree[:, None] * degree).sqrt())
    values, vectors = torch.linalg.eigh(laplacian)
    components = len((_shortest_paths(adjacency)[1] > 0).unique(dim=0))
    return values[components:], vectors[:, components:]


def eigenspaces(values: Tensor, vectors: Tensor, k: int) -> list[Tensor]:
    return [vectors[:, (values - value).abs() <= _SAME_EIGENVALUE] for value in values[:k]]


def laplacian_reference(adjacency: Tensor, k: int) -> Pair:
    """The magnitudes on the nodes [n, k], and on all pairs of them [n, n, k]."""
    node, edge = adjacency.new_zeros(len(adjacency), k), adjacency.new_zeros(*adjacency.shape, k)
    for column, space in enumerate(eigenspaces(*spectrum_reference(adjacency), k)):
        node[:, column] = space.square().mean(1).sqrt()
        edge[..., column] = (space[:, None] - space).square().mean(2).sqrt()
    return node, edge

"""The graph encodings from their definitions, as dense float64 algebra on one graph at a time."""

import collections
import itertools
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from pyhybrid.ops import (
    laplacian_eigenvectors,
    laplacian_encodings,
    ring_encodings,
    topological_encodings,
    walk_encodings,
)

_SAME_EIGENVALUE = 1e-9
_DAMPING = 0.85

_Pair = tuple[Tensor, Tensor]


def _ratio(numerator: Tensor, denominator: Tensor | int) -> Tensor:
    return (numerator / denominator).nan_to_num(nan=0, posinf=0, neginf=0)


def _shortest_paths(adjacency: Tensor) -> _Pair:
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


def topological_reference(adjacency: Tensor) -> _Pair:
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


def ring_reference(adjacency: Tensor) -> _Pair:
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


def walk_reference(adjacency: Tensor, k: int) -> _Pair:
    """The probabilities on the nodes [n, k], and on the edges [n, n, k]."""
    step = _ratio(adjacency, adjacency.sum(1, keepdim=True))
    powers = torch.stack([step.matrix_power(length) for length in range(1, k + 2)], 2)
    both_ways = (powers * powers.transpose(0, 1)).sqrt() * adjacency[..., None]
    return powers.diagonal().T[:, 1:], both_ways[..., :-1]


def spectrum_reference(adjacency: Tensor) -> _Pair:
    """All non-zero eigenvalues of the Laplacian, and their vectors as columns."""
    degree = adjacency.sum(1)
    laplacian = _ratio(degree.diag() - adjacency, (degree[:, None] * degree).sqrt())
    values, vectors = torch.linalg.eigh(laplacian)
    components = len((_shortest_paths(adjacency)[1] > 0).unique(dim=0))
    return values[components:], vectors[:, components:]


def _eigenspaces(values: Tensor, vectors: Tensor, k: int) -> list[Tensor]:
    return [vectors[:, (values - value).abs() <= _SAME_EIGENVALUE] for value in values[:k]]


def laplacian_reference(adjacency: Tensor, k: int) -> _Pair:
    """The magnitudes on the nodes [n, k], and on all pairs of them [n, n, k]."""
    node, edge = adjacency.new_zeros(len(adjacency), k), adjacency.new_zeros(*adjacency.shape, k)
    for column, space in enumerate(_eigenspaces(*spectrum_reference(adjacency), k)):
        node[:, column] = space.square().mean(1).sqrt()
        edge[..., column] = (space[:, None] - space).square().mean(2).sqrt()
    return node, edge


def _eigenvector_pairs(adjacency: Tensor, values: Tensor, vectors: Tensor) -> Iterator[_Pair]:
    """What must be equal, whichever signs and bases these k values and [n, k] vectors have."""
    all_values, all_vectors = spectrum_reference(adjacency)
    wanted_values, projected = torch.zeros_like(values), torch.zeros_like(vectors)
    for column, space in enumerate(_eigenspaces(all_values, all_vectors, len(values))):
        wanted_values[column] = all_values[column]
        projected[:, column] = space @ (space.T @ vectors[:, column])
    yield values, wanted_values
    yield vectors, projected
    yield vectors.T @ vectors, wanted_values.sign().diag()


def batch_errors(edge_index: Tensor, ptr: Tensor, k: int) -> dict[str, float]:
    """Each operator's largest error on the tensors' device; relative for values above one."""
    values, vectors = (x.cpu().double() for x in laplacian_eigenvectors(edge_index, ptr, k))
    encodings: dict[str, tuple[_Pair, Callable[[Tensor], _Pair]]] = {
        "topological_encodings": (topological_encodings(edge_index, ptr), topological_reference),
        "ring_encodings": (ring_encodings(edge_index, ptr), ring_reference),
        "walk_encodings": (walk_encodings(edge_index, ptr, k), partial(walk_reference, k=k)),
        "laplacian_encodings": (
            laplacian_encodings(edge_index, ptr, k),
            partial(laplacian_reference, k=k),
        ),
    }
    edge_index = edge_index.cpu()
    pairs: dict[str, list[_Pair]] = collections.defaultdict(list)
    for graph, (first, end) in enumerate(itertools.pairwise(ptr.tolist())):
        if first == end:
            pairs["laplacian_eigenvectors"].append((values[graph], torch.zeros(k)))
            continue
        listed = (first <= edge_index[0]) & (edge_index[0] < end)
        source, target = edge_index[:, listed] - first
        adjacency = torch.zeros(end - first, end - first, dtype=torch.float64)
        adjacency[source, target] = adjacency[target, source] = (source != target).double()
        of_graph = values[graph], vectors[first:end]
        pairs["laplacian_eigenvectors"] += _eigenvector_pairs(adjacency, *of_graph)
        for name, ((node, edge), reference) in encodings.items():
            on_nodes, on_pairs = reference(adjacency)
            pairs[name].append((node[first:end].cpu(), on_nodes))
            pairs[name].append((edge.cpu()[listed], on_pairs[source, target]))
    return {name: _largest_error(of_operator) for name, of_operator in pairs.items()}


def _largest_error(pairs: list[_Pair]) -> float:
    errors = [((got - wanted).abs() / wanted.abs().clamp(min=1)).flatten() for got, wanted in pairs]
    return torch.cat(errors).max().nan_to_num(nan=torch.inf, posinf=torch.inf).item()


def _awkward_batch() -> _Pair:
    """Graphs that all fit a GPU's kernels. Edges are shuffled, with repeats and self-loops."""
    random = torch.Generator().manual_seed(0)
    chain, tree = torch.arange(24), torch.arange(1, 31)
    graphs = [
        (0, torch.zeros(2, 0, dtype=torch.long)),
        (1, torch.tensor([[0], [0]])),
        (2, torch.tensor([[1], [0]])),
        (24, torch.stack([chain, chain // 6 * 6 + (chain + 1) % 6])),  # four equal rings
        (31, torch.stack([tree, (tree - 1) // 2])),
        (31, torch.stack([tree, 0 * tree])),  # a star
        (12, torch.triu_indices(12, 12)),  # a clique
        (40, torch.randint(40, (2, 30), generator=random)),
        (64, torch.randint(64, (2, 150), generator=random)),
    ]
    ptr = torch.tensor([0] + [size for size, _ in graphs]).cumsum(0)
    edges = torch.cat([edges + ptr[graph] for graph, (_, edges) in enumerate(graphs)], dim=1)
    edges = torch.cat([edges, edges[:, ::2].flip(0), edges[:, ::5]], dim=1)
    return edges[:, torch.randperm(edges.shape[1], generator=random)], ptr


def encoding_errors(device: torch.device) -> dict[str, float]:
    """Each operator's largest error on a fixed batch. Rounding to float32 leaves about 1e-7."""
    edge_index, ptr = _awkward_batch()
    return batch_errors(edge_index.to(device), ptr.to(device), k=10)

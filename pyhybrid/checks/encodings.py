"""Compares the native graph encodings with their definitions."""

import collections
import itertools
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from pyhybrid.checks.encoding_references import (
    Pair,
    eigenspaces,
    laplacian_reference,
    ring_reference,
    spectrum_reference,
    topological_reference,
    walk_reference,
)
from pyhybrid.ops import (
    laplacian_eigenvectors,
    laplacian_encodings,
    ring_encodings,
    topological_encodings,
    walk_encodings,
)


def _eigenvector_pairs(adjacency: Tensor, values: Tensor, vectors: Tensor) -> Iterator[Pair]:
    """What must be equal, whichever signs and bases these k values and [n, k] vectors have."""
    all_values, all_vectors = spectrum_reference(adjacency)
    wanted_values, projected = torch.zeros_like(values), torch.zeros_like(vectors)
    for column, space in enumerate(eigenspaces(all_values, all_vectors, len(values))):
        wanted_values[column] = all_values[column]
        projected[:, column] = space @ (space.T @ vectors[:, column])
    yield values, wanted_values
    yield vectors, projected
    yield vectors.T @ vectors, wanted_values.sign().diag()


def batch_errors(edge_index: Tensor, ptr: Tensor, k: int) -> dict[str, float]:
    """Each operator's largest error on the tensors' device; relative for values above one."""
    values, vectors = (x.cpu().double() for x in laplacian_eigenvectors(edge_index, ptr, k))
    encodings: dict[str, tuple[Pair, Callable[[Tensor], Pair]]] = {
        "topological_encodings": (topological_encodings(edge_index, ptr), topological_reference),
        "ring_encodings": (ring_encodings(edge_index, ptr), ring_reference),
        "walk_encodings": (walk_encodings(edge_index, ptr, k), partial(walk_reference, k=k)),
        "laplacian_encodings": (
            laplacian_encodings(edge_index, ptr, k),
            partial(laplacian_reference, k=k),
        ),
    }
    edge_index = edge_index.cpu()
    pairs: dict[str, list[Pair]] = collections.defaultdict(list)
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


def _largest_error(pairs: list[Pair]) -> float:
    errors = [((got - wanted).abs() / wanted.abs().clamp(min=1)).flatten() for got, wanted in pairs]
    return torch.cat(errors).max().nan_to_num(nan=torch.inf, posinf=torch.inf).item()


def _awkward_batch() -> Pair:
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

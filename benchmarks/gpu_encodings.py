"""The encodings on a GPU: eigenvectors against batched `eigh`, topology against one CPU core."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from benchmarks.synthetic import molecule_like
from benchmarks.timing import Comparison, finished, threads, time_in_turns
from pyhybrid.ops.encodings import laplacian_eigenvectors, topological_encodings

K = 5
DEVICE = torch.device("cuda")
JACOBI_NODES = 32  # the most that cuSOLVER's batched Jacobi method takes


def collate(graphs: list[Tensor]) -> tuple[Tensor, Tensor]:
    ptr = torch.tensor([0, *map(len, graphs)]).cumsum(0)
    edges = torch.cat([graph.nonzero() + ptr[index] for index, graph in enumerate(graphs)])
    return edges.T.contiguous(), ptr


def padded_laplacians(graphs: list[Tensor]) -> Tensor:
    """The padding has the eigenvalue 3, above all of a Laplacian's."""
    padded = 3 * torch.eye(max(map(len, graphs))).repeat(len(graphs), 1, 1)
    for matrix, graph in zip(padded, graphs, strict=True):
        size, scale = len(graph), graph.sum(1).rsqrt()
        matrix[:size, :size] = torch.eye(size) - scale[:, None] * graph * scale
    return padded.to(DEVICE)


def compare_eigenvectors(graphs: list[Tensor]) -> Comparison:
    edge_index, ptr = (tensor.to(DEVICE) for tensor in collate(graphs))
    sizes = [len(graph) for graph in graphs]
    nodes, padded = sum(sizes), padded_laplacians(graphs)
    small = [graph for graph in graphs if len(graph) <= JACOBI_NODES]
    large = [graph for graph in graphs if len(graph) > JACOBI_NODES]
    parts = [padded_laplacians(part) for part in (small, large) if part]

    values, vectors = laplacian_eigenvectors(edge_index, ptr, K, nodes)
    wanted_values, wanted_vectors = torch.linalg.eigh(padded)
    torch.testing.assert_close(values, wanted_values[:, 1 : K + 1], rtol=0, atol=1e-4)
    # A vector is fixed, up to sign, only if its eigenvalue does not repeat.
    gaps = wanted_values[:, : K + 2].diff()
    distinct = torch.minimum(gaps[:, :-1], gaps[:, 1:]) > 1e-3
    vectors = torch.nn.utils.rnn.pad_sequence(vectors.split(sizes), batch_first=True)
    overlaps = (vectors * wanted_vectors[..., 1 : K + 1]).sum(1).abs()[distinct]
    torch.testing.assert_close(overlaps, torch.ones_like(overlaps), rtol=0, atol=1e-3)

    rivals = {
        "ours": lambda: laplacian_eigenvectors(edge_index, ptr, K, nodes),
        "`eigh`, padded to the largest": lambda: torch.linalg.eigh(padded),
        f"`eigh`, split at {JACOBI_NODES} nodes": lambda: list(map(torch.linalg.eigh, parts)),
    }
    seconds = time_in_turns({name: finished(call) for name, call in rivals.items()}, rounds=15)
    ours, best = seconds.pop("ours"), min(seconds, key=seconds.get)
    work = f"{K} eigenvectors of {len(graphs):,} molecules of up to {max(sizes)} atoms, GPU"
    return Comparison(work, best, seconds[best], ours, target=5)


def compare_topology(graphs: list[Tensor]) -> Comparison:
    batch, nodes = collate(graphs), sum(map(len, graphs))
    on_gpu = [tensor.to(DEVICE) for tensor in batch]
    rivals = {
        "cpu": lambda: topological_encodings(*batch, nodes),
        "gpu": lambda: topological_encodings(*on_gpu, nodes),
    }
    torch.testing.assert_close(
        rivals["gpu"](), rivals["cpu"](), rtol=1e-6, atol=1e-7, check_device=False
    )
    seconds = time_in_turns({name: finished(call) for name, call in rivals.items()}, rounds=15)
    work = f"topological encodings of {len(graphs):,} molecules, GPU"
    return Comparison(work, "ours on one core", seconds["cpu"], seconds["gpu"], target=1)


def run() -> Iterator[Comparison]:
    random = np.random.default_rng(0)
    graphs = [molecule_like(random) for _ in range(1024)]
    with threads(1):
        for compare in (compare_eigenvectors, compare_topology):
            yield from (compare(graphs[:count]) for count in (32, 128, 1024))

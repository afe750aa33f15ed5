"""The encodings, against igraph, LAPACK and ARPACK."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks import reference_encodings as reference
from benchmarks.inputs import bond_adjacency, molecule_smiles, point_cloud
from benchmarks.timing import Comparison, against_the_best, cores, threads
from benchmarks.untuned import ITEMS, links_of
from pyhybrid import ops

K, WALKS = 5, 12


class Sample(NamedTuple):
    name: str
    graphs: list[tuple[int, np.ndarray]]
    edge_index: Tensor
    ptr: Tensor

    @classmethod
    def of(cls, name: str, graphs: list[tuple[int, np.ndarray]]) -> "Sample":
        ptr = np.cumsum([0] + [size for size, _ in graphs])
        one_way = np.concatenate([links + ptr[i] for i, (_, links) in enumerate(graphs)])
        edge_index = torch.tensor(np.concatenate([one_way, one_way[:, ::-1]]).T).contiguous()
        return cls(name, graphs, edge_index, torch.tensor(ptr))


def of_the_paper(sample: Sample, target: float) -> Comparison:
    _, graphs, edge_index, ptr = sample

    def baseline() -> list[tuple[np.ndarray, ...]]:
        return [(*reference.topology(*g), *reference.eigenvectors(*g, K)) for g in graphs]

    def ours() -> tuple[Tensor, ...]:
        measures = ops.topological_encodings(edge_index, ptr)
        return *measures, *ops.laplacian_eigenvectors(edge_index, ptr, K)

    node, edge, values, vectors = (result.numpy() for result in ours())
    of_nodes, of_links, spectra, modes = zip(*baseline(), strict=True)
    np.testing.assert_allclose(node, np.vstack(of_nodes), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(edge, np.vstack(of_links * 2), rtol=1e-5, atol=1e-6)
    for graph, (spectrum, wanted) in enumerate(zip(spectra, modes, strict=True)):
        np.testing.assert_allclose(values[graph, : len(spectrum)], spectrum, rtol=1e-5)
        if np.diff(spectrum).min() > 1e-6:  # Only then is a vector fixed, up to its sign.
            overlaps = (vectors[ptr[graph] : ptr[graph + 1], : len(spectrum)] * wanted).sum(0)
            np.testing.assert_allclose(abs(overlaps[:-1]), 1, atol=1e-5)
    rivals = {"ours": ours, "igraph + LAPACK": baseline}
    return against_the_best(f"encodings, {sample.name}", rivals, target, rounds=3)


def walks(sample: Sample) -> Comparison:
    rivals = {
        "ours": lambda: ops.walk_encodings(sample.edge_index, sample.ptr, WALKS)[0],
        "NumPy, SciPy": lambda: np.vstack([reference.returns(*g, WALKS) for g in sample.graphs]),
    }
    np.testing.assert_allclose(*(call() for call in rivals.values()), atol=1e-5)
    return against_the_best(f"walks, {sample.name}", rivals, 2, rounds=3)


def rings(sample: Sample) -> Comparison:
    rivals = {
        "ours": lambda: ops.ring_encodings(sample.edge_index, sample.ptr),
        "igraph": lambda: [reference.rings(*graph) for graph in sample.graphs],
    }
    return against_the_best(f"rings, {sample.name}", rivals, 2, rounds=3)


def run() -> Iterator[Comparison]:
    usual = {
        "1,024 molecules of ZINC": map(bond_adjacency, molecule_smiles(1024)),
        "16 graphs of 200 atoms with 31 neighbours": (
            point_cloud(200, 31, i)[1] for i in range(16)
        ),
    }
    with threads(1):
        for name, matrices in usual.items():
            graphs = [(len(matrix), np.argwhere(np.triu(matrix))) for matrix in matrices]
            yield of_the_paper(Sample.of(f"{name}, one core", graphs), target=5)
    for items, count, core_count in [
        ("molecules", 1, 1),
        ("molecules", 1024, 2),
        ("molecules of 5 and 2,000 atoms", 32, 1),
        ("structures of 5 and 2,000 atoms", 32, 2),
        ("dense graphs", 8, 2),
    ]:
        name = f"{count:,} {items if count > 1 else items[:-1]}, {cores(core_count)}"
        sample = Sample.of(name, links_of(ITEMS[items](count)))
        with threads(core_count):
            yield from (of_the_paper(sample, target=2), walks(sample))
            if "molecules" in items:  # on dense graphs, igraph's rings take minutes
                yield rings(sample)

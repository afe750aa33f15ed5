"""Attention, forward and backward, against the best of torch's routes."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import torch

from benchmarks.inputs import bond_adjacency, molecule_smiles
from benchmarks.reference_attention import ROUTES, Segments, uneven
from benchmarks.timing import Comparison, against_the_best, cores, threads
from pyhybrid.ops import segment_attention


def compare(work: str, sizes: list[int], heads: int, width: int, target: float) -> Comparison:
    ptr = torch.tensor([0, *sizes]).cumsum(0)
    *inputs, grad = (torch.randn(sum(sizes), heads, width, requires_grad=True) for _ in range(4))

    def both_passes(attend: Callable[..., torch.Tensor], segments: object) -> list[torch.Tensor]:
        out = attend(*inputs, segments)
        return [out, *torch.autograd.grad(out, inputs, grad)]

    rivals = {"ours": functools.partial(both_passes, segment_attention, ptr)}
    routes = {"SDPA per graph": ROUTES["SDPA per graph"]}
    if not uneven(ptr):
        compiled = torch.compile(ROUTES["padded products"], dynamic=False)
        routes = ROUTES | {"padded products, compiled": compiled}
    for name, route in routes.items():
        rivals[name] = functools.partial(both_passes, route, Segments.of(ptr))
        torch.testing.assert_close(rivals["ours"](), rivals[name](), rtol=1e-4, atol=1e-4)
    return against_the_best(work, rivals, target)


def run() -> Iterator[Comparison]:
    molecules = [len(bond_adjacency(smiles)) for smiles in molecule_smiles(128)]
    large = np.random.default_rng(0).integers(100, 300, 16).tolist()
    for graphs, sizes, heads, width, core_count, target in [
        ("128 molecules", molecules, 8, 6, 1, 5),
        ("16 graphs of about 200 nodes", large, 4, 16, 1, 1.5),
        ("1 molecule", molecules[:1], 3, 5, 1, 2),
        ("1,024 molecules", molecules * 8, 1, 59, 2, 2),
        ("32 graphs of 5 and 2,000 nodes", [5] * 31 + [2000], 1, 47, 1, 1.5),
        ("32 graphs of 5 and 2,000 nodes", [5] * 31 + [2000], 1, 47, 2, 1.5),
        ("8 graphs of 300 nodes", [300] * 8, 4, 64, 2, 1.5),
    ]:
        torch.compiler.reset()
        with threads(core_count):
            work = f"attention, {graphs}, {heads} x {width}, {cores(core_count)}"
            yield compare(work, sizes, heads, width, target)

"""Attention, forward and backward, against the best of torch's routes."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import torch

from benchmarks.inputs import bond_adjacency, molecule_smiles
from benchmarks.reference_attention import ROUTES, Segments
from benchmarks.timing import Comparison, threads, time_in_turns
from pyhybrid.ops import segment_attention


def compare(work: str, sizes: list[int], heads: int, width: int, target: float) -> Comparison:
    ptr = torch.tensor([0, *sizes]).cumsum(0)
    *inputs, grad = (torch.randn(sum(sizes), heads, width, requires_grad=True) for _ in range(4))

    def both_passes(attend: Callable[..., torch.Tensor], segments: object) -> list[torch.Tensor]:
        out = attend(*inputs, segments)
        return [out, *torch.autograd.grad(out, inputs, grad)]

    rivals = {"ours": functools.partial(both_passes, segment_attention, ptr)}
    compiled = {
        "padded products, compiled": torch.compile(ROUTES["padded products"], dynamic=False)
    }
    for name, route in (ROUTES | compiled).items():
        rivals[name] = functools.partial(both_passes, route, Segments.of(ptr))
        torch.testing.assert_close(rivals["ours"](), rivals[name](), rtol=1e-4, atol=1e-4)
    seconds = time_in_turns(rivals, rounds=21)
    ours = seconds.pop("ours")
    best = min(seconds, key=seconds.__getitem__)
    return Comparison(work, best, seconds[best], ours, target)


def run() -> Iterator[Comparison]:
    molecules = [len(bond_adjacency(smiles)) for smiles in molecule_smiles(128)]
    large = np.random.default_rng(0).integers(100, 300, 16).tolist()
    with threads(1):
        yield compare("attention, 128 molecules, 8 heads of 6, one core", molecules, 8, 6, 5)
        yield compare(
            "attention, 16 graphs of about 200 nodes, 4 heads of 16, one core", large, 4, 16, 1.5
        )

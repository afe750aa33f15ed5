"""Attention on a GPU, forward and backward, against padded SDPA, nested tensors and torch's
variable-length attention. The last has no float32, so it runs in bfloat16, in a row of its own."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn

from benchmarks.reference_attention import ROUTES, Segments
from benchmarks.timing import Comparison, finished, time_in_turns
from pyhybrid.ops import segment_attention

# The mean and deviation of the number of atoms, and the paper's heads for such data.
SHAPES = {"molecules": (23, 5, 8, 6), "complexes": (66, 22, 8, 6), "frameworks": (145, 60, 4, 16)}
REPEATS = 10


def widened(q: Tensor, k: Tensor, v: Tensor) -> list[Tensor]:
    """Torch's fused kernels need heads of a multiple of 8 channels. This keeps the scores."""
    if not (more := -q.size(2) % 8):
        return [q, k, v]
    return [F.pad(x, (0, more)) for x in (q * (1 + more / q.size(2)) ** 0.5, k, v)]


def padded_and_widened(q: Tensor, k: Tensor, v: Tensor, segments: Segments) -> Tensor:
    return ROUTES["padded SDPA"](*widened(q, k, v), segments)[..., : q.size(2)]


def nested(q: Tensor, k: Tensor, v: Tensor, segments: Segments) -> Tensor:
    lengths = {"min_seqlen": min(segments.sizes), "max_seqlen": max(segments.sizes)}
    jagged = (
        torch.nested.nested_tensor_from_jagged(x, segments.ptr, **lengths).transpose(1, 2)
        for x in widened(q, k, v)
    )
    out = F.scaled_dot_product_attention(*jagged)
    return out.transpose(1, 2).values()[..., : q.size(2)]


def variable_length(q: Tensor, k: Tensor, v: Tensor, segments: Segments) -> Tensor:
    ptr, longest = segments.ptr, segments.mask.size(1)
    out = varlen_attn(*widened(q, k, v), ptr, ptr, longest, longest)
    return out[..., : q.size(2)]


def both_passes(
    attend: Callable[..., Tensor], tensors: list[Tensor], where: object
) -> list[Tensor]:
    *inputs, grad = tensors
    out = attend(*inputs, where)
    return [out, *torch.autograd.grad(out, inputs, grad)]


def compare(name: str, count: int) -> Iterator[Comparison]:
    mean, deviation, heads, width = SHAPES[name]
    sizes = np.random.default_rng(0).normal(mean, deviation, count).round().clip(5).astype(int)
    segments = Segments(
        *(
            x.cuda() if isinstance(x, Tensor) else x
            for x in Segments.of(F.pad(torch.tensor(sizes).cumsum(0), (1, 0)))
        )
    )
    tensors = [torch.randn(sizes.sum(), heads, width).cuda().requires_grad_() for _ in range(4)]
    halves = [x.detach().bfloat16().requires_grad_() for x in tensors]
    routes = {name: route for name, route in ROUTES.items() if "padded" in name}
    routes |= {"padded SDPA, wider heads": padded_and_widened, "nested tensors": nested}
    rivals = {
        name: functools.partial(both_passes, r, tensors, segments) for name, r in routes.items()
    }
    in_halves = "variable-length, bfloat16"
    rivals[in_halves] = functools.partial(
        both_passes, variable_length, halves, segments._replace(ptr=segments.ptr.int())
    )
    ours = functools.partial(both_passes, segment_attention, tensors, segments.ptr)
    for route, rival in rivals.items():
        tolerance = 0.1 if route == in_halves else 1e-4
        torch.testing.assert_close(
            ours(), rival(), rtol=tolerance, atol=tolerance, check_dtype=False
        )

    calls = {name: finished(call, REPEATS) for name, call in (rivals | {"ours": ours}).items()}
    seconds = {name: total / REPEATS for name, total in time_in_turns(calls, rounds=7).items()}
    work = f"GPU attention, {count:,} {name} of about {mean} atoms, {heads} heads of {width}"
    for route in (min(routes, key=seconds.__getitem__), in_halves):
        yield Comparison(work, route, seconds[route], seconds["ours"], target=2)


def run() -> Iterator[Comparison]:
    for name in SHAPES:
        for count in (32, 128, 1024):
            yield from compare(name, count)

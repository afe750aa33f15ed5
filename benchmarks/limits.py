"""How near the main kernels come to the limits of one core, forward and backward together.

Operations are the multiply-adds of the products that the formula needs, twice. What a kernel
computes again in its backward pass, and activations, count as nothing. Bytes are those of its
arguments and results, each read or written once per pass.
"""

import functools
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.timing import threads, time_in_turns
from pyhybrid import ops

OWN_HEADER = "| Kernel | GFLOP/s | GB/s | Nearer limit | Share of it |\n|---|---|---|---|---|"


def arithmetic_limit() -> float:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).parent / "cpp" / "peak.cpp", Path(folder, "peak")
        options = ["-O2", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["c++", *options, source, "-o", program], check=True)
        return float(subprocess.check_output(program))


def memory_limit() -> float:
    """Bytes per second, of the fastest of three loops over arrays far larger than the caches."""
    a, b = torch.ones(2, 1 << 26)
    loops = {1: a.sum, 2: lambda: a.copy_(b), 3: lambda: a.add_(b)}
    seconds = time_in_turns({str(arrays): loop for arrays, loop in loops.items()}, rounds=3)
    return max(arrays * a.nbytes / seconds[str(arrays)] for arrays in loops)


def learnt(*shape: int) -> Tensor:
    return torch.randn(*shape, requires_grad=True)


def edges_among(nodes: int, degree: int) -> tuple[Tensor, Tensor]:
    """Senders and offsets, in graphs of 32 nodes."""
    receivers = torch.arange(nodes).repeat_interleave(degree)
    return receivers // 32 * 32 + torch.randint_like(receivers, 32), torch.arange(
        nodes + 1
    ) * degree


def cases() -> Iterator[tuple[str, Callable[..., Tensor], list[Any], int]]:
    """Each with its arguments, and the multiply-adds of both passes."""
    for rows, width in ((3072, 47), (3072, 256)):
        arguments = [learnt(rows, width), learnt(2 * width, width), learnt(2 * width)]
        yield f"`linear`, {width} to {2 * width}", ops.linear, arguments, 3 * rows * 2 * width**2
    rows, width = 1 << 18, 47
    arguments = [learnt(rows, width), learnt(width), learnt(width)]
    yield "`layer_norm`, 47", ops.layer_norm, arguments, 6 * rows * width

    arguments = ["gine", learnt(rows, width), torch.randn(2 * rows, 18), learnt(width, 18)]
    work = 2 * (2 * rows) * 18 * width
    yield "GINE's messages, 2 edges a node", ops.messages, [*arguments, *edges_among(rows, 2)], work
    rows, pairs = 3072, 3072 * 13
    arguments = ["painn", learnt(rows, 3 * width), torch.randn(pairs, 18), learnt(3 * width, 18)]
    arguments += [*edges_among(rows, 13), torch.randn(pairs, 4), learnt(rows, 3 * width)]
    work = pairs * width * (2 * 18 * 3 + 3 * 2 * 9)
    yield "PaiNN's messages, 26 edges a node", ops.messages, arguments, work

    for graphs, size, heads, head in ((128, 24, 8, 6), (16, 200, 4, 16), (1, 2000, 1, 47)):
        arguments = [learnt(graphs * size, 3, heads, head), torch.arange(graphs + 1) * size]
        name = f"attention, {size:,} nodes a graph, {heads} x {head}"
        yield name, ops.packed_attention, arguments, 6 * graphs * size**2 * heads * head


def both_passes(operator: Callable[..., Tensor], arguments: list[Any], grad: Tensor) -> None:
    wanted = [x for x in arguments if isinstance(x, Tensor) and x.requires_grad]
    torch.autograd.grad(operator(*arguments), wanted, grad)


def in_billions(rates: dict[str, float]) -> str:
    return " | ".join(f"{rate / 1e9:.0f}" for rate in rates.values())


def run() -> Iterator[str]:
    with threads(1):
        limits = {"arithmetic": arithmetic_limit(), "memory": memory_limit()}
        yield f"| the core's limits | {in_billions(limits)} | | |"
        for name, operator, arguments, multiply_adds in cases():
            grad = torch.randn_like(operator(*arguments))
            tensors = [x for x in arguments if isinstance(x, Tensor)]
            moved = 2 * grad.nbytes + sum(x.nbytes * (2 + x.requires_grad) for x in tensors)
            call = functools.partial(both_passes, operator, arguments, grad)
            seconds = time_in_turns({name: call}, rounds=5)[name]
            rates = {"arithmetic": 2 * multiply_adds / seconds, "memory": moved / seconds}
            nearer = max(rates, key=lambda kind: rates[kind] / limits[kind])
            share = rates[nearer] / limits[nearer]
            yield f"| {name} | {in_billions(rates)} | {nearer} | {share:.0%} |"

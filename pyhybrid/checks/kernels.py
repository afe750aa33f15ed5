"""Values and derivatives of an operator, and their distance from its reference's."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from pyhybrid.checks.cases import Case

# The largest errors that rounding explains, relative to the largest value.
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4}


def is_real(argument: Any) -> bool:
    return isinstance(argument, Tensor) and argument.is_floating_point()


def on_device(arguments: Sequence[Any], device: torch.device) -> list[Any]:
    return [a.to(device) if isinstance(a, Tensor) else a for a in arguments]


def derivatives(
    function: Callable[..., Tensor],
    arguments: Sequence[Any],
    dtype: torch.dtype = torch.float64,
    order: int = 2,
    only: int | None = None,
) -> list[Tensor]:
    """The result, then the gradients of a fixed projection of it, then the same of those."""
    arguments = [a.detach().to(dtype) if is_real(a) else a for a in arguments]
    inputs = [a for a in arguments if is_real(a)]
    inputs = [a.requires_grad_() for a in (inputs if only is None else inputs[only : only + 1])]
    latest: Sequence[Tensor] = [function(*arguments)]
    results = list(latest)
    for step in range(order):
        # Squares make each cotangent depend on the inputs, as a loss on forces does.
        projection = 0 * inputs[0].sum() + sum(
            (t * torch.arange(t.numel()).cos().view(t.shape).to(t.device) + 0.01 * t.square()).sum()
            for t in latest
        )
        latest = torch.autograd.grad(
            projection, inputs, create_graph=step + 1 < order, materialize_grads=True
        )
        results += latest
    return [t.detach().cpu().double() for t in results]


def kernel_errors(case: Case, device: torch.device) -> dict[torch.dtype, float]:
    """By type, the largest relative error in the result and in two derivatives. NaN stays NaN."""
    errors: dict[torch.dtype, list[Tensor]] = {dtype: [] for dtype in TOLERANCES}
    for nodes, width in ((12, 6), (70, 67)):  # within a vector, warp or tile, and past them
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            arguments = [a.float() if is_real(a) else a for a in case.arguments(nodes, width)]
        exact = derivatives(case.reference, arguments)
        for dtype, found in errors.items():
            ours = derivatives(case.operator, on_device(arguments, device), dtype)
            found += [
                (our - truth).abs().max() / truth.abs().max().clamp(min=1)
                for our, truth in zip(ours, exact, strict=True)
            ]
    return {dtype: float(torch.stack(found).max()) for dtype, found in errors.items()}

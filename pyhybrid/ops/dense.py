"""Operators on each node by itself."""

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activate: bool = False) -> Tensor:
    """`f(x) @ weight.T + bias` for `x` [N, in], where f is SiLU if `activate`."""
    return torch.ops.pyhybrid.linear(x, weight, bias, activate)


def silu(x: Tensor, factor: Tensor | None = None, addend: Tensor | None = None) -> Tensor:
    """`silu(x) * factor + addend`, all [N, width]."""
    return torch.ops.pyhybrid.silu(x, factor, addend)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Torch's layer normalisation of the rows of `x` [N, width]."""
    return torch.ops.pyhybrid.layer_norm(x, weight, bias)


def bounded_sum(x: Tensor, change: Tensor) -> Tensor:
    """`s / sqrt(1 + mean(s^2))` for each row s of `x + change` [N, width]."""
    return torch.ops.pyhybrid.bounded_sum(x, change)


def degree_linear(
    x: Tensor,
    messages: Tensor,
    receiver: Tensor,
    weight: Tensor,
    bias: Tensor,
    offsets: Tensor,
    mean_log_degree: float,
    mean_degree: float,
) -> Tensor:
    """PNA's linear layer on `[x, m, a m, m / a, l m]`, without building that input.

    For a node of degree d = `offsets.diff()`, m is its row of PNA's `messages` once
    `[x, 1] @ receiver.T` is added to each of its messages,
    a = log(d + 1) / `mean_log_degree` and l = d / `mean_degree`.
    """
    return torch.ops.pyhybrid.degree_linear(
        x, messages, receiver, weight, bias, offsets, mean_log_degree, mean_degree
    )


def append_lengths(mixed: Tensor, scalars: Tensor) -> Tensor:
    """`[scalars, |v|]` [N, 2 width], for `mixed` = `[u, v]` [N, 3, 2 width]."""
    return torch.ops.pyhybrid.append_lengths(mixed, scalars)


def gate_vectors(mixed: Tensor, gates: Tensor) -> Tensor:
    """`[a + b <u, v>, c u]` [N, 4 width], for `mixed` = `[u, v]` and `gates` = `[a, b, c]`."""
    return torch.ops.pyhybrid.gate_vectors(mixed, gates)


def dropout(x: Tensor, rate: float, seed: Tensor | None = None) -> Tensor:
    """Torch's dropout in training, for `x` [N, width]. `seed` [1] is drawn if it is None."""
    if seed is None:
        seed = torch.randint(1 << 32, (1,), device=x.device)
    return torch.ops.pyhybrid.dropout(x, seed, rate)

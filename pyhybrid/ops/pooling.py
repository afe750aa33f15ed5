"""From the nodes of each graph to one row."""

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401


def pools(x: Tensor, ptr: Tensor, sum_scale: float = 1.0) -> Tensor:
    """`[sum_scale * sum, mean, maximum]` [G, 3 width] of the rows `ptr[g]:ptr[g + 1]` of `x`."""
    return torch.ops.pyhybrid.pools(x, ptr, sum_scale)

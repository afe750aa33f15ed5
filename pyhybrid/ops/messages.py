"""Fused message passing. No tensor of edges by channels is ever stored.

Edges are sorted by receiver: node i receives the edges `offsets[i]:offsets[i + 1]`, from the
nodes in `senders`. Each edge has the filter `edges @ weight.T`; a bias is a column of ones.
"""

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401


def pna_messages(
    nodes: Tensor, edges: Tensor, weight: Tensor, senders: Tensor, offsets: Tensor
) -> Tensor:
    """The mean, min, max and deviation [N, 4 width] of the messages `nodes_j + filter`."""
    return torch.ops.pyhybrid.messages(nodes, None, edges, None, weight, senders, offsets, "pna")


def painn_messages(
    nodes: Tensor,
    vectors: Tensor,
    edges: Tensor,
    directions: Tensor,
    weight: Tensor,
    senders: Tensor,
    offsets: Tensor,
) -> Tensor:
    """The sums [N, 4 width] of `[s, a vectors_j + b direction]`; `[s, a, b]` = `nodes_j * filter`.

    `nodes` is [N, 3 width], `vectors` [N, 3, width] and `directions` [E, 3].
    """
    return torch.ops.pyhybrid.messages(
        nodes, vectors, edges, directions, weight, senders, offsets, "painn"
    )

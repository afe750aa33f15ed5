"""Fused message passing. No tensor of edges by channels is kept for the backward pass.

Edges are sorted by receiver: node i receives the edges `offsets[i]:offsets[i + 1]`, from the
nodes in `senders`. Each edge has the filter `edges @ weight.T`; a bias is a column of ones.
"""

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401


def edges_by_sender(senders: Tensor, offsets: Tensor) -> Tensor:
    """The `by_sender` of the operators below. On a GPU they need it, and make it if it is None."""
    return torch.ops.pyhybrid.edges_by_sender(senders, offsets)


def messages(
    rule: str,
    nodes: Tensor,
    edges: Tensor,
    weight: Tensor,
    senders: Tensor,
    offsets: Tensor,
    geometry: Tensor | None = None,
    vectors: Tensor | None = None,
    parameters: Tensor | None = None,
    by_sender: Tensor | None = None,
) -> Tensor:
    """What each node receives under a rule. `csrc/messages/<rule>.h` gives the formula.

    `geometry` [E, 4] holds a vector along each edge and the cutoff's envelope. `schnet` and `painn`
    are two-way: list a pair once, and it carries a message in each direction. For a width F:

    | rule      | nodes | weight rows | geometry | vectors | parameter rows | result |
    | gat       | 2F    | F           |          |         | 1              | F      |
    | gine      | F     | F           |          |         |                | F      |
    | pna       | F     | F           |          |         |                | 4F     |
    | cgcnn     | 4F    | 2F          |          |         |                | F      |
    | schnet    | F     | F           | yes      |         | F + 1          | F      |
    | egnn      | 2F    | F           | yes      | 3       | 2F + 4         | F + 3  |
    | egnn_last | 2F    | F           | yes      | 3       | F + 2          | F      |
    | painn     | 3F    | 3F          | yes      | 3F      |                | 4F     |
    """
    return torch.ops.pyhybrid.messages(
        nodes, vectors, edges, geometry, weight, parameters, senders, offsets, rule, by_sender
    )


def triplets(
    x: Tensor,
    radial: Tensor,
    weight: Tensor,
    directions: Tensor,
    lengths: Tensor,
    senders: Tensor,
    offsets: Tensor,
    by_sender: Tensor | None = None,
) -> Tensor:
    """For each edge j→i, the sum over the edges k→j but its reverse of `x_kj * (basis @ weight)`.

    `basis[l, n]` is `radial_kj[l, n]` times Legendre's P_l of the two edges' `directions`' product.
    `x` is [E, width], `radial` [E, orders, functions] and `lengths` [E, 1].
    """
    return torch.ops.pyhybrid.triplets(
        x, radial, weight, directions, directions, lengths.detach(), senders, offsets, by_sender
    )

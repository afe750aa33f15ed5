"""Attention among the nodes of each graph."""

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401


def segment_attention(q: Tensor, k: Tensor, v: Tensor, ptr: Tensor) -> Tensor:
    """`softmax(q k^T / sqrt(width)) v` for each head, within each graph of a batch.

    `q`, `k`, `v` and the result are [N, heads, width], in float32 or float64. Graph g has the
    nodes `ptr[g]:ptr[g + 1]`. Nothing is padded, and memory is linear in N.
    """
    return torch.ops.pyhybrid.segment_attention(q, k, v, ptr)


def packed_attention(qkv: Tensor, ptr: Tensor) -> Tensor:
    """`segment_attention` on the three slices of `qkv` [N, 3, heads, width]."""
    return torch.ops.pyhybrid.packed_attention(qkv, ptr)

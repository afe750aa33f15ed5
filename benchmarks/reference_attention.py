"""The ways to attend within graphs that torch offers. q, k and v are [N, heads, width]."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class Segments(NamedTuple):
    """What each route needs of `ptr`, worked out beforehand."""

    sizes: list[int]
    ptr: Tensor
    mask: Tensor  # [graphs, largest]
    slots: Tensor  # of each node in the flattened mask

    @classmethod
    def of(cls, ptr: Tensor) -> "Segments":
        mask = torch.arange(int(ptr.diff().max())) < ptr.diff()[:, None]
        return cls(ptr.diff().tolist(), ptr, mask, mask.flatten().nonzero()[:, 0])


def uneven(ptr: Tensor) -> bool:
    """Whether padding would take minutes and gigabytes, for many small graphs and a large one."""
    return bool(ptr.diff().max() > 10 * ptr.diff().double().mean())


def _pad(x: Tensor, segments: Segments) -> Tensor:
    dense = x.new_zeros(segments.mask.numel(), *x.shape[1:]).index_copy(0, segments.slots, x)
    return dense.unflatten(0, segments.mask.shape).transpose(1, 2)


def _unpad(x: Tensor, segments: Segments) -> Tensor:
    return x.transpose(1, 2).flatten(0, 1).index_select(0, segments.slots)


def padded(q: Tensor, k: Tensor, v: Tensor, segments: Segments) -> Tensor:
    dense = (_pad(x, segments) for x in (q, k, v))
    return _unpad(scaled_dot_product_attention(*dense, segments.mask[:, None, None]), segments)


def padded_products(q: Tensor, k: Tensor, v: Tensor, segments: Segments) -> Tensor:
    q, k, v = (_pad(x, segments) for x in (q * q.size(2) ** -0.5, k, v))
    scores = (q @ k.mT).masked_fill(~segments.mask[:, None, None], -torch.inf)
    return _unpad(scores.softmax(-1) @ v, segments)


def per_graph(q: Tensor, k: Tensor, v: Tensor, segments: Segments) -> Tensor:
    graphs = zip(
        *(x.transpose(0, 1)[None].split(segments.sizes, 2) for x in (q, k, v)), strict=True
    )
    return torch.cat([scaled_dot_product_attention(*qkv)[0].transpose(0, 1) for qkv in graphs])


ROUTES = {"padded SDPA": padded, "padded products": padded_products, "SDPA per graph": per_graph}

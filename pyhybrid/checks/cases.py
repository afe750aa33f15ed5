"""Each differentiable operator, with its reference and random arguments for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pyhybrid import ops
from pyhybrid.checks import references


@dataclass
class Case:
    operator: Callable[..., Tensor]
    reference: Callable[..., Tensor]
    arguments: Callable[[int, int], list[Any]]  # for a number of nodes and a width, in float64


def real(*shape: int) -> Tensor:
    return torch.randn(*shape, dtype=torch.float64)


def random_edges(nodes: int) -> tuple[Tensor, Tensor]:
    """Senders anywhere; some nodes receive nothing, and in large graphs one receives a lot."""
    degrees = torch.randint(0, 5, (nodes,))
    if nodes > 50:
        degrees[7] = 130
    offsets = F.pad(degrees.cumsum(0), (1, 0))
    return torch.randint(0, max(nodes, 1), (int(offsets[-1]),)), offsets


def attention_arguments(nodes: int, width: int) -> list[Tensor]:
    heads = (2, 8, 4, 3, 12)[width % 5]  # the kernel lays out its lanes by their number
    cuts = torch.randint(0, nodes + 1, (3,)).sort().values
    ptr = torch.cat([torch.tensor([0]), cuts, torch.tensor([nodes])])
    return [*(real(nodes, heads, width) for _ in range(3)), ptr]


def triplet_arguments(nodes: int, width: int) -> list[Tensor]:
    """Pairs in both directions, with repeats and loops as in a small cell, and a busy node."""
    pairs = torch.randint(0, max(nodes, 1), (2, nodes + 60 * (nodes > 50)))
    pairs[0, nodes:] = 7
    directions, lengths = F.normalize(real(pairs.shape[1], 3)), real(pairs.shape[1], 1).abs() + 1
    senders, receivers = torch.cat([pairs, pairs.flip(0)], 1)
    order = receivers.argsort()
    offsets = F.pad(receivers.bincount(minlength=nodes).cumsum(0), (1, 0))
    geometry = torch.cat([directions, -directions])[order], lengths.repeat(2, 1)[order]
    return [
        real(len(order), width),
        real(len(order), 4, 2),
        real(8, width),
        *geometry,
        senders[order],
        offsets,
    ]


def rule_case(
    rule: str, reference: Callable[..., Tensor], layout: Callable[[int], tuple[int, ...]]
) -> Case:
    """`layout(width)` gives the sizes of nodes, weight, geometry, vectors and parameters."""

    def arguments(nodes: int, width: int) -> list[Any]:
        senders, offsets = random_edges(nodes)
        columns, filters, geometry, vectors, parameters = layout(width)
        optional = (len(senders), geometry), (nodes, vectors), (parameters, width)
        return [
            *(
                rule,
                real(nodes, columns),
                real(len(senders), 3),
                real(filters, 3),
                senders,
                offsets,
            ),
            *(
                0.3 * real(*shape) if used else None
                for shape, used in zip(optional, layout(width)[2:], strict=True)
            ),
        ]

    def with_filters(_: str, nodes: Tensor, edges: Tensor, weight: Tensor, *rest: Any) -> Tensor:
        return reference(nodes, edges @ weight.T, *rest)

    return Case(ops.messages, with_filters, arguments)


CASES = {
    "attention": Case(ops.segment_attention, references.attention, attention_arguments),
    "packed_attention": Case(
        ops.packed_attention,
        lambda qkv, ptr: references.attention(qkv[:, 0], qkv[:, 1], qkv[:, 2], ptr),
        lambda n, w: [real(n, 3, 4, w), attention_arguments(n, w)[3]],
    ),
    "linear": Case(ops.linear, F.linear, lambda n, w: [real(n, w), real(w + 3, w)]),
    "activated_linear": Case(
        ops.linear,
        lambda x, weight, bias, _: F.linear(F.silu(x), weight, bias),
        lambda n, w: [3 * real(n, w + 2), real(w, w + 2), real(w), True],
    ),
    "layer_norm": Case(
        ops.layer_norm,
        lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias),
        lambda n, w: [real(n, w + 2) + 3, real(w + 2), real(w + 2)],
    ),
    "bounded_sum": Case(
        ops.bounded_sum,
        lambda x, change: (x + change) / (1 + (x + change).square().mean(1, keepdim=True)).sqrt(),
        lambda n, w: [2 * real(n, w), real(n, w)],
    ),
    "pools": Case(
        ops.pools, references.pools, lambda n, w: [real(n, w), attention_arguments(n, w)[3], 0.3]
    ),
    "dropout": Case(
        ops.dropout, references.dropout, lambda n, w: [real(n, w), 0.3, torch.randint(2**32, (1,))]
    ),
    "degree_linear": Case(
        ops.degree_linear,
        references.degree_linear,
        lambda n, w: [
            *(real(n, w), real(n, 4 * w), real(w, w + 1), real(w, 17 * w), real(w)),
            *(random_edges(n)[1], 1.1, 2.2),
        ],
    ),
    "silu": Case(ops.silu, F.silu, lambda n, w: [real(n, w)]),
    "silu_combined": Case(
        ops.silu, lambda x, a, b: F.silu(x) * a + b, lambda n, w: list(real(3, n, w))
    ),
    "gat": rule_case("gat", references.gat, lambda w: (2 * w, w, 0, 0, 1)),
    "gine": rule_case("gine", references.gine, lambda w: (w, w, 0, 0, 0)),
    "pna": rule_case("pna", references.pna, lambda w: (w, w, 0, 0, 0)),
    "cgcnn": rule_case("cgcnn", references.cgcnn, lambda w: (4 * w, 2 * w, 0, 0, 0)),
    "schnet": rule_case("schnet", references.schnet, lambda w: (w, w, 4, 0, w + 1)),
    "egnn": rule_case("egnn", references.egnn, lambda w: (2 * w, w, 4, 3, 2 * w + 4)),
    "egnn_last": rule_case("egnn_last", references.egnn, lambda w: (2 * w, w, 4, 3, w + 2)),
    "painn": rule_case("painn", references.painn, lambda w: (3 * w, 3 * w, 4, 3 * w, 0)),
    "triplets": Case(ops.triplets, references.triplets, triplet_arguments),
    "append_lengths": Case(
        ops.append_lengths, references.append_lengths, lambda n, w: [real(n, 3, 2 * w), real(n, w)]
    ),
    "gate_vectors": Case(
        ops.gate_vectors, references.gate_vectors, lambda n, w: [real(n, 3, 2 * w), real(n, 3 * w)]
    ),
}

"""Each differentiable operator with a plain-torch reference and random arguments for it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F

from pyhybrid import ops


def real(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def random_edges(nodes):
    """Senders anywhere; some nodes receive nothing, and in large graphs one receives a lot."""
    degrees = torch.randint(0, 5, (nodes,))
    if nodes > 50:
        degrees[7] = 130
    offsets = F.pad(degrees.cumsum(0), (1, 0))
    return torch.randint(0, max(nodes, 1), (int(offsets[-1]),)), offsets


def attention(q, k, v, ptr):
    graphs = [
        torch.einsum(
            "hij,jhd->ihd",
            (torch.einsum("ihd,jhd->hij", q[a:b], k[a:b]) / q.shape[2] ** 0.5).softmax(-1),
            v[a:b],
        )
        for a, b in pairwise(ptr.tolist())
    ]
    return torch.cat(graphs)


def attention_arguments(nodes, width):
    heads = (2, 8, 4, 3, 12)[width % 5]  # the kernel lays out its lanes by their number
    cuts = torch.randint(0, nodes + 1, (3,)).sort().values
    ptr = torch.cat([torch.tensor([0]), cuts, torch.tensor([nodes])])
    return [*(real(nodes, heads, width) for _ in range(3)), ptr]


def degree_linear(x, messages, receiver, weight, bias, offsets, mean_log_degree, mean_degree):
    degree = offsets.diff().to(x.dtype)[:, None]
    shift = F.linear(F.pad(x, (0, 1), value=1), receiver)
    messages = messages + F.pad(shift.repeat(1, 3), (0, x.shape[1]))
    mean, low, high, deviation = messages.chunk(4, dim=1)
    messages = (
        (degree == 1) * torch.cat([mean, mean, mean, 0 * deviation], 1)
        + (degree == 2) * torch.cat([(low + high) / 2, low, high, deviation], 1)
        + (degree > 2) * messages
    )
    scalers = [
        1,
        (degree + 1).log() / mean_log_degree,
        mean_log_degree / (degree.clamp(min=1) + 1).log(),
        degree / mean_degree,
    ]
    return F.linear(torch.cat([x, *(messages * scaler for scaler in scalers)], 1), weight, bias)


def per_receiver(offsets, reduce, messages, width):
    rows = [
        reduce(messages[a:b]) if b > a else messages.new_zeros(width) + messages[:0].sum()
        for a, b in pairwise(offsets.tolist())
    ]
    return torch.stack(rows) if rows else messages.new_zeros(0, width) + messages.sum()


def sum_of(offsets, messages):
    return per_receiver(offsets, lambda m: m.sum(0), messages, messages.shape[1])


def at_receivers(nodes, offsets):
    return nodes.repeat_interleave(offsets.diff(), 0)


def softplus(x):
    return torch.logaddexp(x, torch.zeros_like(x))


def gat(nodes, filters, senders, offsets, geometry, vectors, parameters):
    own, sent = nodes.chunk(2, dim=1)
    scores = F.leaky_relu(at_receivers(own, offsets) + sent[senders] + filters, 0.2) @ parameters.T
    messages = torch.cat([scores, sent[senders]], 1)
    return per_receiver(offsets, lambda m: m[:, 0].softmax(0) @ m[:, 1:], messages, sent.shape[1])


def gine(nodes, filters, senders, offsets, *unused):
    return sum_of(offsets, (nodes[senders] + filters).relu())


def pna(nodes, filters, senders, offsets, *unused):
    def statistics(m):
        variance = m.var(0, correction=0)
        deviation = variance.clamp(min=1e-5).sqrt() * (variance > 1e-5)
        return torch.cat([m.mean(0), m.amin(0), m.amax(0), deviation])

    return per_receiver(offsets, statistics, nodes[senders] + filters, 4 * nodes.shape[1])


def cgcnn(nodes, filters, senders, offsets, *unused):
    own, sent = nodes.chunk(2, dim=1)
    gate, core = (at_receivers(own, offsets) + sent[senders] + filters).chunk(2, dim=1)
    return sum_of(offsets, gate.sigmoid() * softplus(core))


def both_ways(message, nodes, senders, offsets):
    """Sums `message(from which nodes, sign of the direction)` at both ends of each edge."""
    receivers = torch.repeat_interleave(offsets.diff())
    forth, back = message(senders, 1), message(receivers, -1)
    sums = forth.new_zeros(len(nodes), forth.shape[1])
    return sums.index_add(0, receivers, forth).index_add(0, senders, back)


def schnet(nodes, filters, senders, offsets, geometry, vectors, parameters):
    generated = (softplus(filters) - math.log(2)) @ parameters[:-1] + parameters[-1]
    return both_ways(lambda j, _: nodes[j] * generated * geometry[:, 3:], nodes, senders, offsets)


def egnn(nodes, filters, senders, offsets, geometry, vectors, parameters):
    own, sent = nodes.chunk(2, dim=1)
    u, first, second, w = parameters.tensor_split([1, own.shape[1] + 2, 2 * own.shape[1] + 3])
    e = geometry[:, :3] + vectors[senders] - at_receivers(vectors, offsets)
    total = at_receivers(own, offsets) + sent[senders] + filters + e.square().sum(1, True) * u
    m = F.silu(F.silu(total) @ first[:-1] + first[-1])
    if len(w):
        m = torch.cat([m, F.silu(m @ second[:-1] + second[-1]) @ w.T * e], 1)
    return sum_of(offsets, m * geometry[:, 3:])


def painn(nodes, filters, senders, offsets, geometry, vectors, parameters):
    def message(j, sign):
        s, a, b = (nodes[j] * filters * geometry[:, 3:]).chunk(3, dim=1)
        kept = a[:, None] * vectors[j].unflatten(1, (3, a.shape[1]))
        return torch.cat([s, (kept + b[:, None] * sign * geometry[:, :3, None]).flatten(1)], 1)

    return both_ways(message, nodes, senders, offsets)


def rule_case(rule, reference, layout):
    """`layout(width)` gives the sizes of nodes, weight, geometry, vectors and parameters."""

    def arguments(nodes, width):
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

    def with_filters(_, nodes, edges, weight, *rest):
        return reference(nodes, edges @ weight.T, *rest)

    return Case(ops.messages, with_filters, arguments)


def triplets(x, radial, weight, directions, lengths, senders, offsets):
    receivers = torch.repeat_interleave(offsets.diff())
    cosines = directions @ directions.T  # [ji, kj]
    vectors = directions * lengths.detach()
    reverse = (vectors[:, None] + vectors).norm(dim=2) < 1e-4
    meet = (senders[:, None] == receivers) & ~(reverse & (receivers[:, None] == senders))
    legendre = [cosines**0, cosines, 1.5 * cosines**2 - 0.5, 2.5 * cosines**3 - 1.5 * cosines]
    filtered = torch.einsum("kln,lnw,kw->lkw", radial, weight.unflatten(0, (4, 2)), x)
    return (torch.stack(legendre) * meet @ filtered).sum(0)


def triplet_arguments(nodes, width):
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


def append_lengths(mixed, scalars):
    return torch.cat([scalars, (mixed.chunk(2, dim=2)[1].square().sum(1) + 1e-8).sqrt()], 1)


def gate_vectors(mixed, gates):
    (u, v), (a, b, c) = mixed.chunk(2, dim=2), gates.chunk(3, dim=1)
    return torch.cat([a + b * (u * v).sum(1), (c[:, None] * u).flatten(1)], 1)


@dataclass
class Case:
    operator: Callable
    reference: Callable
    arguments: Callable  # (nodes, width) -> the arguments, in float64


CASES = {
    "attention": Case(ops.segment_attention, attention, attention_arguments),
    "packed_attention": Case(
        ops.packed_attention,
        lambda qkv, ptr: attention(*qkv.unbind(1), ptr),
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
    "degree_linear": Case(
        ops.degree_linear,
        degree_linear,
        lambda n, w: [
            *(real(n, w), real(n, 4 * w), real(w, w + 1), real(w, 17 * w), real(w)),
            *(random_edges(n)[1], 1.1, 2.2),
        ],
    ),
    "silu": Case(ops.silu, F.silu, lambda n, w: [real(n, w)]),
    "silu_combined": Case(
        ops.silu, lambda x, a, b: F.silu(x) * a + b, lambda n, w: list(real(3, n, w))
    ),
    "gat": rule_case("gat", gat, lambda w: (2 * w, w, 0, 0, 1)),
    "gine": rule_case("gine", gine, lambda w: (w, w, 0, 0, 0)),
    "pna": rule_case("pna", pna, lambda w: (w, w, 0, 0, 0)),
    "cgcnn": rule_case("cgcnn", cgcnn, lambda w: (4 * w, 2 * w, 0, 0, 0)),
    "schnet": rule_case("schnet", schnet, lambda w: (w, w, 4, 0, w + 1)),
    "egnn": rule_case("egnn", egnn, lambda w: (2 * w, w, 4, 3, 2 * w + 4)),
    "egnn_last": rule_case("egnn_last", egnn, lambda w: (2 * w, w, 4, 3, w + 2)),
    "painn": rule_case("painn", painn, lambda w: (3 * w, 3 * w, 4, 3 * w, 0)),
    "triplets": Case(ops.triplets, triplets, triplet_arguments),
    "append_lengths": Case(
        ops.append_lengths, append_lengths, lambda n, w: [real(n, 3, 2 * w), real(n, w)]
    ),
    "gate_vectors": Case(
        ops.gate_vectors, gate_vectors, lambda n, w: [real(n, 3, 2 * w), real(n, 3 * w)]
    ),
}

"""Each differentiable operator with a plain-torch reference and random arguments for it."""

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
    cuts = torch.randint(0, nodes + 1, (3,)).sort().values
    ptr = torch.cat([torch.tensor([0]), cuts, torch.tensor([nodes])])
    return [*(real(nodes, 2, width) for _ in range(3)), ptr]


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


def pna(nodes, edges, weight, senders, offsets):
    messages = nodes[senders] + edges @ weight.T

    def statistics(m):
        variance = m.var(0, correction=0)
        deviation = variance.clamp(min=1e-5).sqrt() * (variance > 1e-5)
        return torch.cat([m.mean(0), m.amin(0), m.amax(0), deviation])

    return per_receiver(offsets, statistics, messages, 4 * len(weight))


def pna_arguments(nodes, width):
    senders, offsets = random_edges(nodes)
    return [real(nodes, width), real(len(senders), 3), real(width, 3), senders, offsets]


def painn(nodes, vectors, edges, directions, weight, senders, offsets):
    s, a, b = (nodes[senders] * (edges @ weight.T)).chunk(3, dim=1)
    vector = a[:, None] * vectors[senders] + b[:, None] * directions[:, :, None]
    messages = torch.cat([s, vector.flatten(1)], 1)
    return per_receiver(offsets, lambda m: m.sum(0), messages, messages.shape[1])


def painn_arguments(nodes, width):
    senders, offsets = random_edges(nodes)
    per_node = real(nodes, 3 * width), real(nodes, 3, width)
    per_edge = real(len(senders), 4), real(len(senders), 3)
    return [*per_node, *per_edge, real(3 * width, 4), senders, offsets]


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
        lambda n, w: [real(n, 3, 2, w), attention_arguments(n, w)[3]],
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
    "pna": Case(ops.pna_messages, pna, pna_arguments),
    "painn": Case(ops.painn_messages, painn, painn_arguments),
    "append_lengths": Case(
        ops.append_lengths, append_lengths, lambda n, w: [real(n, 3, 2 * w), real(n, w)]
    ),
    "gate_vectors": Case(
        ops.gate_vectors, gate_vectors, lambda n, w: [real(n, 3, 2 * w), real(n, 3 * w)]
    ),
}

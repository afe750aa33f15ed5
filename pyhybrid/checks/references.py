"""Each differentiable operator in plain torch. A message rule here is given its filters."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor


def attention(q: Tensor, k: Tensor, v: Tensor, ptr: Tensor) -> Tensor:
    graphs = [
        torch.einsum(
            "hij,jhd->ihd",
            (torch.einsum("ihd,jhd->hij", q[a:b], k[a:b]) / q.shape[2] ** 0.5).softmax(-1),
            v[a:b],
        )
        for a, b in pairwise(ptr.tolist())
    ]
    return torch.cat(graphs)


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
        torch.ones_like(degree),
        (degree + 1).log() / mean_log_degree,
        mean_log_degree / (degree.clamp(min=1) + 1).log(),
        degree / mean_degree,
    ]
    return F.linear(torch.cat([x, *(messages * scaler for scaler in scalers)], 1), weight, bias)


def per_receiver(
    offsets: Tensor, reduce: Callable[[Tensor], Tensor], messages: Tensor, width: int
) -> Tensor:
    rows = [
        reduce(messages[a:b]) if b > a else messages.new_zeros(width) + messages[:0].sum()
        for a, b in pairwise(offsets.tolist())
    ]
    return torch.stack(rows) if rows else messages.new_zeros(0, width) + messages.sum()


def pools(x: Tensor, ptr: Tensor, sum_scale: float) -> Tensor:
    def of(rows: Tensor) -> Tensor:
        return torch.cat([rows.sum(0) * sum_scale, rows.mean(0), rows.amax(0)])

    return per_receiver(ptr, of, x, 3 * x.shape[1])


def dropout(x: Tensor, rate: float, seed: Tensor) -> Tensor:
    def mixed(words: Tensor) -> Tensor:
        words = words % 2**32
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
            words = (words ^ words >> shift) * factor % 2**32
        return words

    of_rows = mixed(mixed(seed) + torch.arange(x.shape[0]))
    draws = mixed(of_rows[:, None] + torch.arange(x.shape[1])) >> 8
    return x * (draws >= rate * 2**24) / (1 - rate)


def sum_of(offsets: Tensor, messages: Tensor) -> Tensor:
    return per_receiver(offsets, lambda m: m.sum(0), messages, messages.shape[1])


def at_receivers(nodes: Tensor, offsets: Tensor) -> Tensor:
    return nodes.repeat_interleave(offsets.diff(), 0)


def softplus(x: Tensor) -> Tensor:
    return torch.logaddexp(x, torch.zeros_like(x))


def gat(
    nodes: Tensor,
    filters: Tensor,
    senders: Tensor,
    offsets: Tensor,
    geometry: Tensor,
    vectors: Tensor,
    parameters: Tensor,
) -> Tensor:
    own, sent = nodes.chunk(2, dim=1)
    scores = F.leaky_relu(at_receivers(own, offsets) + sent[senders] + filters, 0.2) @ parameters.T
    messages = torch.cat([scores, sent[senders]], 1)
    return per_receiver(offsets, lambda m: m[:, 0].softmax(0) @ m[:, 1:], messages, sent.shape[1])


def gine(nodes: Tensor, filters: Tensor, senders: Tensor, offsets: Tensor, *unused: None) -> Tensor:
    return sum_of(offsets, (nodes[senders] + filters).relu())


def pna(nodes: Tensor, filters: Tensor, senders: Tensor, offsets: Tensor, *unused: None) -> Tensor:
    def statistics(m: Tensor) -> Tensor:
        variance = m.var(0, correction=0)
        deviation = variance.clamp(min=1e-5).sqrt() * (variance > 1e-5)
        return torch.cat([m.mean(0), m.amin(0), m.amax(0), deviation])

    return per_receiver(offsets, statistics, nodes[senders] + filters, 4 * nodes.shape[1])


def cgcnn(
    nodes: Tensor, filters: Tensor, senders: Tensor, offsets: Tensor, *unused: None
) -> Tensor:
    own, sent = nodes.chunk(2, dim=1)
    gate, core = (at_receivers(own, offsets) + sent[senders] + filters).chunk(2, dim=1)
    return sum_of(offsets, gate.sigmoid() * softplus(core))


def both_ways(
    message: Callable[[Tensor, int], Tensor], nodes: Tensor, senders: Tensor, offsets: Tensor
) -> Tensor:
    """Sums `message(from which nodes, sign of the direction)` at both ends of each edge."""
    receivers = torch.repeat_interleave(offsets.diff())
    forth, back = message(senders, 1), message(receivers, -1)
    sums = forth.new_zeros(len(nodes), forth.shape[1])
    return sums.index_add(0, receivers, forth).index_add(0, senders, back)


def schnet(
    nodes: Tensor,
    filters: Tensor,
    senders: Tensor,
    offsets: Tensor,
    geometry: Tensor,
    vectors: Tensor,
    parameters: Tensor,
) -> Tensor:
    generated = (softplus(filters) - math.log(2)) @ parameters[:-1] + parameters[-1]
    return both_ways(lambda j, _: nodes[j] * generated * geometry[:, 3:], nodes, senders, offsets)


def egnn(
    nodes: Tensor,
    filters: Tensor,
    senders: Tensor,
    offsets: Tensor,
    geometry: Tensor,
    vectors: Tensor,
    parameters: Tensor,
) -> Tensor:
    own, sent = nodes.chunk(2, dim=1)
    u, first, second, w = parameters.tensor_split([1, own.shape[1] + 2, 2 * own.shape[1] + 3])
    e = geometry[:, :3] + vectors[senders] - at_receivers(vectors, offsets)
    total = at_receivers(own, offsets) + sent[senders] + filters + e.square().sum(1, True) * u
    m = F.silu(F.silu(total) @ first[:-1] + first[-1])
    if len(w):
        m = torch.cat([m, F.silu(m @ second[:-1] + second[-1]) @ w.T * e], 1)
    return sum_of(offsets, m * geometry[:, 3:])


def painn(
    nodes: Tensor,
    filters: Tensor,
    senders: Tensor,
    offsets: Tensor,
    geometry: Tensor,
    vectors: Tensor,
    parameters: Tensor,
) -> Tensor:
    def message(j: Tensor, sign: int) -> Tensor:
        s, a, b = (nodes[j] * filters * geometry[:, 3:]).chunk(3, dim=1)
        kept = a[:, None] * vectors[j].unflatten(1, (3, a.shape[1]))
        return torch.cat([s, (kept + b[:, None] * sign * geometry[:, :3, None]).flatten(1)], 1)

    return both_ways(message, nodes, senders, offsets)


def triplets(
    x: Tensor,
    radial: Tensor,
    weight: Tensor,
    directions: Tensor,
    lengths: Tensor,
    senders: Tensor,
    offsets: Tensor,
) -> Tensor:
    receivers = torch.repeat_interleave(offsets.diff())
    cosines = directions @ directions.T  # [ji, kj]
    vectors = directions * lengths.detach()
    reverse = (vectors[:, None] + vectors).norm(dim=2) < 1e-4
    meet = (senders[:, None] == receivers) & ~(reverse & (receivers[:, None] == senders))
    legendre = [cosines**0, cosines, 1.5 * cosines**2 - 0.5, 2.5 * cosines**3 - 1.5 * cosines]
    filtered = torch.einsum("kln,lnw,kw->lkw", radial, weight.unflatten(0, (4, 2)), x)
    return (torch.stack(legendre) * meet @ filtered).sum(0)


def append_lengths(mixed: Tensor, scalars: Tensor) -> Tensor:
    return torch.cat([scalars, (mixed.chunk(2, dim=2)[1].square().sum(1) + 1e-8).sqrt()], 1)


def gate_vectors(mixed: Tensor, gates: Tensor) -> Tensor:
    (u, v), (a, b, c) = mixed.chunk(2, dim=2), gates.chunk(3, dim=1)
    return torch.cat([a + b * (u * v).sum(1), (c[:, None] * u).flatten(1)], 1)

"""The radial part of DimeNet's basis for a distance and an angle."""

import functools
import math

import torch
from torch import Tensor, nn


def spherical_bessel(order: int, x: Tensor) -> Tensor:
    """j_order(x), by upward recurrence. That needs float64, and x above a tenth or so."""
    inverse = 1 / x
    below, value = torch.cos(x) * inverse, torch.sin(x) * inverse
    for step in range(order):
        below, value = value, torch.addcmul(-below, value, inverse, value=2 * step + 1)
    return value


@functools.cache
def _zeros(orders: int, count: int) -> Tensor:
    """The first zeros of each j_l. Those of j_l lie between those of j_(l - 1)."""
    rows = [math.pi * torch.arange(1, count + orders, dtype=torch.float64)]
    for order in range(1, orders):
        low, high = rows[-1][:-1], rows[-1][1:]
        sign_at_low = spherical_bessel(order, low).sign()
        for _ in range(55):
            middle = (low + high) / 2
            same = spherical_bessel(order, middle).sign() == sign_at_low
            low, high = middle.where(same, low), high.where(same, middle)
        rows.append(low)
    return torch.stack([row[:count] for row in rows])


class SphericalBasis(nn.Module):
    """j_l(z_ln d / cutoff) for the zeros z_ln, from lengths [E, 1] to [E, orders * count].

    It includes the norms of j_l and of the spherical harmonic that Legendre's P_l stands for.
    """

    frequencies: Tensor
    norms: Tensor

    def __init__(self, orders: int, count: int, cutoff: float) -> None:
        super().__init__()
        self.orders = orders
        zeros = _zeros(orders, count)
        norms = [
            ((2 * order + 1) / (2 * math.pi)) ** 0.5 / spherical_bessel(order + 1, row).abs()
            for order, row in enumerate(zeros)
        ]
        self.register_buffer("frequencies", zeros / cutoff, persistent=False)
        self.register_buffer("norms", torch.cat(norms), persistent=False)

    def forward(self, lengths: Tensor) -> Tensor:
        columns = [
            spherical_bessel(order, lengths.double() * self.frequencies[order])
            for order in range(self.orders)
        ]
        return (torch.cat(columns, 1) * self.norms).to(lengths.dtype)

"""Edge vectors, and the expansion of their lengths."""

import math

import torch
from torch import Tensor


def edge_vectors(batch: dict[str, Tensor]) -> Tensor:
    """[E, 3], from receiver to sender. Positions are float64, so distant cells lose no digits."""
    positions, edge_index = batch["positions"], batch["edge_index"]
    vectors = positions.index_select(0, edge_index[0]) - positions.index_select(0, edge_index[1])
    return vectors + batch["shifts"] if "shifts" in batch else vectors


def bessel_basis(distances: Tensor, count: int, cutoff: float) -> Tensor:
    """sin(n pi d / cutoff) / d for n = 1 ... count, from `distances` [E, 1]."""
    orders = torch.arange(1, count + 1, dtype=distances.dtype, device=distances.device)
    return torch.sin(distances * (orders * (math.pi / cutoff))) / distances


def envelope(distances: Tensor, cutoff: float) -> Tensor:
    """Falls from 1 to 0 at the cutoff, where its slope vanishes too."""
    return 0.5 * torch.cos(distances.clamp(max=cutoff) * (math.pi / cutoff)) + 0.5

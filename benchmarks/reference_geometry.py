"""The geometric inputs of the reference convolutions, from torch and scipy."""

from typing import Any

import numpy as np
import torch
from scipy import optimize, special
from torch import Tensor


def edge_geometry(vectors: Tensor, cutoff: float, basis_size: int) -> dict[str, Any]:
    lengths = vectors.norm(dim=1, keepdim=True)
    angles = lengths * torch.pi / cutoff
    return {
        "vectors": vectors,
        "directions": vectors / lengths,
        "reach": lengths[:, 0] / cutoff,
        "basis": (angles * torch.arange(1, basis_size + 1)).sin() / lengths,
        "envelope": (angles.cos() + 1) / 2,
    }


def triplets(edge_index: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The edges k→j and j→i of each triplet, for edges that are sorted by receiver."""
    senders, receivers = edge_index
    first, end = (torch.searchsorted(receivers, senders, right=right) for right in (False, True))
    ji = torch.repeat_interleave(end - first)
    kj = torch.arange(len(ji)) + (end - (end - first).cumsum(0))[ji]
    kept = (vectors[kj] + vectors[ji]).norm(dim=1) > 1e-3
    return kj[kept], ji[kept]


def triplet_basis(edge_index: Tensor, vectors: Tensor, cutoff: float) -> tuple[Tensor, ...]:
    """DimeNet's 7 x 6 functions of each triplet, and its two edges."""
    kj, ji = triplets(edge_index, vectors)
    geometry = edge_geometry(vectors.detach().double(), cutoff, 1)
    cosines = (geometry["directions"][kj] * geometry["directions"][ji]).sum(1, keepdim=True).numpy()
    grid, columns = np.arange(1, 40, 0.1), []
    for order in range(7):
        crossings = np.flatnonzero(np.diff(np.sign(special.spherical_jn(order, grid))))[:6]
        zeros = np.array(
            [
                optimize.brentq(
                    lambda x, n: special.spherical_jn(n, x), grid[i], grid[i + 1], (order,)
                )
                for i in crossings
            ]
        )
        radial = special.spherical_jn(order, geometry["reach"][:, None].numpy() * zeros)
        radial *= (
            geometry["envelope"].numpy() * 2**0.5 / abs(special.spherical_jn(order + 1, zeros))
        )
        angular = ((2 * order + 1) / (4 * np.pi)) ** 0.5 * special.eval_legendre(order, cosines)
        columns.append(torch.tensor(radial[kj.numpy()] * angular, dtype=vectors.dtype))
    return torch.cat(columns, 1), kj, ji

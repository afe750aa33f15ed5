"""The E(n) equivariant graph network (Satorras, Hoogeboom and Welling, 2021)."""

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear, mlp


class Egnn(Conv):
    """The state is how far each atom has moved, [N, 3]. With d the edge between moved atoms:

    [r, s] = nodes(x);  m_ij = silu(message(silu(r_i + s_j + edge(e_ij) + |d|^2 u / cutoff^2)))
    atom i moves by the mean over j of d (w . silu(move(m_ij))) envelope_ij
    out_i = update([x_i, sum_j m_ij envelope_ij / sqrt(mean degree)])

    The mean divides by the training set's mean degree, which does not jump at the cutoff.
    """

    radial = True

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        width = site.width
        self.nodes = Linear(width, 2 * width, bias=False)
        self.edge = nn.Linear(site.edge_width, width, bias=False)
        self.u = nn.Parameter(torch.empty(1, width).uniform_(-1, 1))
        self.message = nn.Linear(width, width)
        self.move = None if site.last else nn.Linear(width, width)
        self.w = None if site.last else nn.Parameter(torch.empty(1, width).uniform_(-0.01, 0.01))
        self.update = mlp(2 * width, width, width)
        self.sum_scale, self.distance_scale = site.sum_scale, (site.profile.cutoff or 1.0) ** -2

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        width = x.size(1)
        moved = x.new_zeros(x.size(0), 3) if state is None else state
        rows = [self.u * self.distance_scale, self.message.weight.T, self.message.bias.unsqueeze(0)]
        if self.move is not None and self.w is not None:
            rows += [self.move.weight.T, self.move.bias.unsqueeze(0), self.w * self.sum_scale**2]
        received = ops.messages(
            "egnn" if len(rows) > 3 else "egnn_last",
            self.nodes(x),
            edges.features,
            self.edge.weight @ edges.embedding,
            edges.senders,
            edges.offsets,
            torch.cat([edges.vectors, edges.geometry[:, 3:]], 1),
            moved,
            torch.cat(rows),
            by_sender=edges.by_sender,
        )
        if len(rows) > 3:
            received, steps = received.split([width, 3], 1)
            moved = moved + steps
        return self.update(torch.cat([x, received * self.sum_scale], 1)), moved

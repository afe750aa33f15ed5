"""DimeNet++ (Gasteiger et al., 2020)."""

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear, mlp
from pyhybrid.nn.spherical import SphericalBasis

ORDERS, FUNCTIONS = 7, 6  # of the basis for an angle and a distance
_BASIS_RANK = 8


class LowRank(nn.Module):
    """Two linear maps through a narrow middle. It returns their product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, _BASIS_RANK, bias=False)
        self.second = nn.Linear(_BASIS_RANK, outputs, bias=False)

    def forward(self) -> Tensor:
        return self.second.weight @ self.first.weight


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = mlp(width, width, width)

    def forward(self, x: Tensor) -> Tensor:
        return ops.silu(self.layers(x), addend=x)


class Dimenet(Conv):
    """Embeds the edges from their nodes, lets edges that meet interact, and sums them onto nodes.

    The last two are torch_geometric's `InteractionPPBlock` and `OutputPPBlock`, with each sum
    divided by the root of the mean degree. The state holds the bases, which all layers share.
    """

    radial = True
    hops = 2

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        width, narrow, edge_width = site.width, max(site.width // 2, 1), site.edge_width
        self.basis = SphericalBasis(ORDERS, FUNCTIONS, site.profile.cutoff or 1.0)
        self.sum_scale = site.sum_scale

        self.embed_nodes = Linear(width, 2 * width, bias=False)
        self.embed_basis = nn.Linear(edge_width, width, bias=False)
        self.embed_edges = Linear(width, width, activate=True)

        self.own, self.sent = Linear(width, width), Linear(width, width)
        self.gate = LowRank(edge_width, width)
        self.angular = LowRank(ORDERS * FUNCTIONS, narrow)
        self.down = Linear(width, narrow, bias=False)
        self.up = Linear(narrow, width, bias=False)
        self.before_skip, self.skip = Residual(width), Linear(width, width)
        self.after_skip = nn.Sequential(Residual(width), Residual(width))

        self.output_gate = nn.Linear(edge_width, width, bias=False)
        self.output = nn.Sequential(
            Linear(width, width, bias=False),
            Linear(width, width),
            Linear(width, width, activate=True),
            Linear(width, width, activate=True),
            Linear(width, width, bias=False, activate=True),
        )

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        lengths = torch.linalg.vector_norm(edges.vectors, dim=1, keepdim=True)
        if state is None:
            state = torch.cat([edges.features, self.basis(lengths)], 1) * edges.geometry[:, 3:]
        basis, radial = state.tensor_split([edges.features.size(1)], 1)

        of_receiver, of_sender = self.embed_nodes(x).chunk(2, 1)
        m = self.embed_edges(ops.linear(basis, self.embed_basis.weight @ edges.embedding))
        m = m.add_(of_receiver.contiguous().index_select(0, edges.receivers))
        m = ops.silu(m.add_(of_sender.contiguous().index_select(0, edges.senders)))

        gate = ops.linear(basis, self.gate() @ edges.embedding)
        received = ops.triplets(
            ops.silu(self.down(ops.silu(self.sent(m), factor=gate))),
            radial.unflatten(1, (self.basis.orders, -1)),
            self.angular().T * self.sum_scale,
            edges.geometry[:, :3],
            lengths,
            edges.senders,
            edges.offsets,
            by_sender=edges.by_sender,
        )
        mixed = self.before_skip(ops.silu(self.own(m), addend=ops.silu(self.up(received))))
        m = self.after_skip(ops.silu(self.skip(mixed), addend=m))

        gate = ops.linear(basis, self.output_gate.weight @ edges.embedding * self.sum_scale)
        return self.output(torch.zeros_like(x).index_add_(0, edges.receivers, m * gate)), state

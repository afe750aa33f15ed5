"""SchNet's continuous-filter convolution (Schütt et al., 2017)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear


class Schnet(Conv):
    """torch_geometric's SchNet `InteractionBlock`. With ssp(x) = softplus(x) - log 2:

    w_ij = filter(ssp(edge(e_ij))) * envelope_ij / sqrt(mean degree)
    out_i = output(ssp(update(sum_j nodes(x_j) * w_ij)))
    """

    radial = two_way = True

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        width = site.width
        self.nodes = nn.Linear(width, width, bias=False)
        self.edge = nn.Linear(site.edge_width, width, bias=False)
        self.filter = nn.Linear(width, width)
        self.update, self.output = Linear(width, width), Linear(width, width)
        self.sum_scale = site.sum_scale

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        received = ops.messages(
            "schnet",
            ops.linear(x, self.nodes.weight * self.sum_scale),
            edges.features,
            self.edge.weight @ edges.embedding,
            edges.senders,
            edges.offsets,
            edges.geometry,
            parameters=torch.cat([self.filter.weight.T, self.filter.bias.unsqueeze(0)]),
            by_sender=edges.by_sender,
        )
        return self.output(F.softplus(self.update(received)) - math.log(2)), state

"""The crystal graph convolution (Xie and Grossman, 2018)."""

import math

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear


class Cgcnn(Conv):
    """torch_geometric's `CGConv`, less the residual that the block adds.

    [r, s] = nodes(x);  [f, g] = r_i + s_j + edge(e_ij);  out_i = sum_j sigmoid(f) softplus(g)
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.nodes = Linear(site.width, 4 * site.width, bias=False)
        self.edge = nn.Linear(site.edge_width, 2 * site.width, bias=False)
        # The terms are positive, so among many neighbours their sum would drown x at the start.
        with torch.no_grad():
            self.edge.weight[: site.width, -1] -= math.log(site.profile.mean_degree)

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        weight = self.edge.weight @ edges.embedding
        return ops.messages(
            "cgcnn",
            self.nodes(x),
            edges.features,
            weight,
            edges.senders,
            edges.offsets,
            by_sender=edges.by_sender,
        ), state

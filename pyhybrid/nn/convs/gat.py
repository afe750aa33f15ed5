"""Graph attention, second version (Brody, Alon and Yahav, 2022)."""

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear


class Gat(Conv):
    """torch_geometric's `GATv2Conv` with one head. The block's residual stands in for self-loops.

    [r, s] = nodes(x);  out_i = bias + sum_j softmax_j(a . leaky_relu(r_i + s_j + edge(e_ij))) s_j
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.nodes = Linear(site.width, 2 * site.width)
        self.edge = nn.Linear(site.edge_width - 1, site.width, bias=False)
        self.attention = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, site.width)))
        self.bias = nn.Parameter(torch.zeros(site.width))

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        weight = self.edge.weight @ edges.embedding[:-1]
        received = ops.messages(
            "gat",
            self.nodes(x),
            edges.features,
            weight,
            edges.senders,
            edges.offsets,
            parameters=self.attention,
            by_sender=edges.by_sender,
        )
        return received.add_(self.bias), state

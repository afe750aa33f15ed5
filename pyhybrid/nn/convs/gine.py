"""The graph isomorphism network with edge features (Hu et al., 2020)."""

from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import mlp


class Gine(Conv):
    """torch_geometric's `GINEConv`: out_i = update(x_i + sum_j relu(x_j + edge(e_ij)))."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.edge = nn.Linear(site.edge_width, site.width, bias=False)
        self.update = mlp(site.width, site.width, site.width)

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        weight = self.edge.weight @ edges.embedding
        received = ops.messages(
            "gine",
            x,
            edges.features,
            weight,
            edges.senders,
            edges.offsets,
            by_sender=edges.by_sender,
        )
        return self.update(received.add_(x)), state

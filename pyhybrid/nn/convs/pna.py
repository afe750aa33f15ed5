"""Principal neighbourhood aggregation (Corso et al., 2020)."""

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear


class Pna(Conv):
    """torch_geometric's `PNAConv` with one tower and one layer before and after aggregation.

        m_ij = message([x_i, x_j, edge_encoder(e_ij)])
        out_i = output(update([x_i, scalers(degree_i) * [mean, min, max, std]_j m_ij]))

    The scalers are identity, amplification, attenuation and linear.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        width = site.width
        self.edge_encoder = nn.Linear(site.edge_width, width, bias=False)
        self.message = nn.Linear(3 * width, width)
        self.update = nn.Linear(17 * width, width)
        self.output = Linear(width, width)
        self.mean_degree, self.mean_log_degree = (
            site.profile.mean_degree,
            site.profile.mean_log_degree,
        )
        # The CPU's kernel makes a weight for each degree. Below this, too few nodes share one.
        degrees = 5 * site.profile.mean_degree**0.5
        self.few_nodes = int(degrees * (80 + width) / 12)

    def _update_of_few(
        self, x: Tensor, messages: Tensor, receiver: Tensor, offsets: Tensor
    ) -> Tensor:
        """`ops.degree_linear`, through its wide input."""
        degree = offsets.diff().to(x.dtype).unsqueeze(1)
        shift = ops.linear(x, receiver[:, :-1], receiver[:, -1]) * degree.clamp(max=1)
        messages = messages + torch.cat([shift, shift, shift, torch.zeros_like(shift)], 1)
        logarithm = degree.clamp(min=1).log1p() / self.mean_log_degree
        scaled = messages * logarithm, messages / logarithm, messages * (degree / self.mean_degree)
        wide = torch.cat([x, messages, scaled[0], scaled[1], scaled[2]], 1)
        return ops.linear(wide, self.update.weight, self.update.bias)

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        width = x.size(1)
        of_receiver, of_sender, of_edge = self.message.weight.split(width, 1)
        nodes = ops.linear(x, of_sender)
        receiver = torch.cat([of_receiver, self.message.bias.unsqueeze(1)], 1)
        edge_weight = of_edge @ (self.edge_encoder.weight @ edges.embedding)
        messages = ops.messages(
            "pna",
            nodes,
            edges.features,
            edge_weight,
            edges.senders,
            edges.offsets,
            by_sender=edges.by_sender,
        )
        if x.size(0) < self.few_nodes and not x.is_cuda:
            return self.output(self._update_of_few(x, messages, receiver, edges.offsets)), state
        # For many nodes, it is cheaper to multiply the last two layers' weights first.
        merge = x.size(0) > 24 * width
        weight: Tensor = self.update.weight
        bias: Tensor = self.update.bias
        if merge:
            weight, bias = (
                self.output.weight @ weight,
                torch.addmv(self.output.bias, self.output.weight, bias),
            )
        updated = ops.degree_linear(
            x,
            messages,
            receiver,
            weight,
            bias,
            edges.offsets,
            self.mean_log_degree,
            self.mean_degree,
        )
        return updated if merge else self.output(updated), state

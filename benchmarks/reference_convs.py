"""Each convolution from torch_geometric, or in plain torch where it has none.

A class takes one of ours and copies its weights. It is called as `conv(x, state, graph)`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import PNAConv

from pyhybrid.nn import convs
from pyhybrid.nn.layers import Linear


class Graph(NamedTuple):
    edge_index: Tensor
    edge_attr: Tensor  # embedded; for radial convolutions with the basis, and not yet damped
    envelope: Tensor
    directions: Tensor


def plain(layers: nn.Module) -> nn.Module:
    """Our linear layers and MLPs as torch's own."""
    if isinstance(layers, nn.Sequential):
        return nn.Sequential(*map(plain, layers))
    if isinstance(layers, nn.LayerNorm):
        torch_layer: nn.Module = nn.LayerNorm(layers.normalized_shape)
    else:
        torch_layer = nn.Linear(layers.in_features, layers.out_features, layers.bias is not None)
    torch_layer.to(layers.weight.dtype).load_state_dict(layers.state_dict())
    activate = isinstance(layers, Linear) and layers.activate
    return nn.Sequential(nn.SiLU(), torch_layer) if activate else torch_layer


def with_bias(layer: nn.Linear, scale: float = 1.0) -> dict[str, Tensor]:
    """The state of a layer on edges, whose last input is a constant one."""
    return {"weight": layer.weight[:, :-1] * scale, "bias": layer.weight[:, -1] * scale}


def linear_from(state: dict[str, Tensor]) -> nn.Linear:
    layer = nn.Linear(*reversed(state["weight"].shape), dtype=state["weight"].dtype)
    layer.load_state_dict(state)
    return layer


class Pna(nn.Module):
    def __init__(self, ours: convs.Pna) -> None:
        super().__init__()
        width, edge_width = ours.edge_encoder.weight.shape
        self.conv = PNAConv(
            width,
            width,
            ["mean", "min", "max", "std"],
            ["identity", "amplification", "attenuation", "linear"],
            deg=torch.ones(2),
            edge_dim=edge_width - 1,
        ).to(ours.output.weight.dtype)
        self.conv.aggr_module.avg_deg_lin.fill_(ours.mean_degree)
        self.conv.aggr_module.avg_deg_log.fill_(ours.mean_log_degree)
        self.conv.edge_encoder.load_state_dict(with_bias(ours.edge_encoder))
        self.conv.pre_nns[0][0].load_state_dict(ours.message.state_dict())
        self.conv.post_nns[0][0].load_state_dict(ours.update.state_dict())
        self.conv.lin.load_state_dict(ours.output.state_dict())

    def forward(self, x: Tensor, state: None, graph: Graph) -> tuple[Tensor, None]:
        return self.conv(x, graph.edge_index, graph.edge_attr), state


class Painn(nn.Module):
    def __init__(self, ours: convs.Painn) -> None:
        super().__init__()
        self.message, self.mix, self.update = map(plain, (ours.message, ours.mix, ours.update))
        self.filter = linear_from(with_bias(ours.filter, ours.filter_scale))

    def forward(self, x: Tensor, v: Tensor | None, graph: Graph) -> tuple[Tensor, Tensor]:
        senders, receivers = graph.edge_index
        filters = self.filter(graph.edge_attr) * graph.envelope
        s, a, b = (self.message(x).index_select(0, senders) * filters).chunk(3, 1)
        sent = b[:, None] * graph.directions[:, :, None]
        if v is None:
            v = x.new_zeros(len(x), 3, x.size(1))
        else:
            sent = sent + a[:, None] * v.index_select(0, senders)
        received = torch.zeros_like(x).index_add(0, receivers, s)
        v = v.index_add(0, receivers, sent)

        mixed_u, mixed_v = self.mix(v).chunk(2, 2)
        lengths = (mixed_v.square().sum(1) + 1e-8).sqrt()
        p, q, r = self.update(torch.cat([x + received, lengths], 1)).chunk(3, 1)
        return received + p + q * (mixed_u * mixed_v).sum(1), v + r[:, None] * mixed_u


REFERENCES = {"pna": Pna, "painn": Painn}

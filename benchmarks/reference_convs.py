"""Each convolution from torch_geometric, or in plain torch where it has none.

A class takes one of ours and copies its weights. It is called as `conv(x, state, graph)`.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import CGConv, GATv2Conv, GINEConv, PNAConv
from torch_geometric.nn.models.dimenet import InteractionPPBlock, OutputPPBlock
from torch_geometric.nn.models.schnet import InteractionBlock

from pyhybrid.nn.layers import Linear


class Graph(NamedTuple):
    edge_index: Tensor
    edge_attr: Tensor  # embedded; for radial convolutions with the basis
    geometry: dict[str, Any]  # see reference_geometry.py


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
    def __init__(self, ours: Any) -> None:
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
    def __init__(self, ours: Any) -> None:
        super().__init__()
        self.message, self.mix, self.update = map(plain, (ours.message, ours.mix, ours.update))
        self.filter = linear_from(with_bias(ours.filter, ours.sum_scale))
        self.bounded = ours.bounded

    def forward(self, x: Tensor, v: Tensor | None, graph: Graph) -> tuple[Tensor, Tensor]:
        senders, receivers = graph.edge_index
        filters = self.filter(graph.edge_attr) * graph.geometry["envelope"]
        s, a, b = (self.message(x).index_select(0, senders) * filters).split(x.size(1), 1)
        sent = b[:, None] * graph.geometry["directions"][:, :, None]
        if v is None:
            v = x.new_zeros(len(x), 3, x.size(1))
        else:
            sent = sent + a[:, None] * v.index_select(0, senders)
        received = torch.zeros_like(x).index_add(0, receivers, s)
        v = v.index_add(0, receivers, sent)

        mixed_u, mixed_v = self.mix(v).chunk(2, 2)
        lengths = (mixed_v.square().sum(1) + 1e-8).sqrt()
        # Not `chunk`, whose derivative TorchScript's optimiser gets wrong if a part goes unused.
        p, q, r = self.update(torch.cat([x + received, lengths], 1)).split(x.size(1), 1)
        v = v + r[:, None] * mixed_u
        if self.bounded:
            v = v * torch.rsqrt(1 + v.square().mean((1, 2), keepdim=True))
        return received + p + q * (mixed_u * mixed_v).sum(1), v


def load(module: nn.Module, like: Tensor, **weights: Tensor) -> Any:
    """Sets all parameters of a module, by their names with `__` for dots."""
    state = {name.replace("__", "."): value for name, value in weights.items()}
    assert set(state) == {name for name, _ in module.named_parameters()}
    module.to(like.dtype).load_state_dict(state, strict=False)
    return module


def named(prefix: str, state: nn.Module | dict[str, Tensor]) -> dict[str, Tensor]:
    state = state.state_dict() if isinstance(state, nn.Module) else state
    return {f"{prefix}.{name}": value for name, value in state.items()}


class Gat(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        width, edge_width = ours.edge.weight.shape
        weights, biases = ours.nodes.weight.chunk(2), ours.nodes.bias.chunk(2)
        self.conv = load(
            GATv2Conv(width, width, edge_dim=edge_width, add_self_loops=False),
            ours.bias,
            **named("lin_r", {"weight": weights[0], "bias": biases[0]}),
            **named("lin_l", {"weight": weights[1], "bias": biases[1]}),
            **named("lin_edge", ours.edge),
            att=ours.attention[None],
            bias=ours.bias,
        )

    forward = Pna.forward


class Gine(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        width, edge_width = ours.edge.weight.shape
        # The layer draws new weights for the network that it is given.
        self.conv = GINEConv(nn.Sequential(nn.Linear(width, width)), edge_dim=edge_width - 1)
        self.conv.nn, self.conv.lin = plain(ours.update), linear_from(with_bias(ours.edge))

    forward = Pna.forward


class Cgcnn(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        nodes, edge = ours.nodes.weight.chunk(4), ours.edge.weight.chunk(2)
        self.conv = CGConv(nodes[0].size(0), edge[0].size(1) - 1)
        for part, name in enumerate(("lin_f", "lin_s")):
            weight = torch.cat([nodes[part], nodes[2 + part], edge[part][:, :-1]], 1)
            setattr(self.conv, name, linear_from({"weight": weight, "bias": edge[part][:, -1]}))

    def forward(self, x: Tensor, state: None, graph: Graph) -> tuple[Tensor, None]:
        return self.conv(x, graph.edge_index, graph.edge_attr) - x, state


class Schnet(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        width, edge_width = ours.edge.weight.shape
        self.block = load(
            InteractionBlock(width, edge_width - 1, width, cutoff=1.0),
            ours.edge.weight,
            **named("mlp.0", with_bias(ours.edge)),
            **named("mlp.2", ours.filter),
            **named("conv.lin2", ours.update),
            **named("lin", ours.output),
            conv__lin1__weight=ours.nodes.weight * ours.sum_scale,
        )

    def forward(self, x: Tensor, state: None, graph: Graph) -> tuple[Tensor, None]:
        return self.block(x, graph.edge_index, graph.geometry["reach"], graph.edge_attr), state


class Dimenet(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        width, edge_width = ours.embed_basis.weight.shape
        like, scale = ours.up.weight, ours.sum_scale
        self.basis = plain(ours.embed_basis)
        weight = torch.cat([*ours.embed_nodes.weight.chunk(2), ours.embed_edges.weight], 1)
        self.embedding = linear_from({"weight": weight, "bias": ours.embed_edges.bias})

        layers = {
            "lin_rbf2": ours.gate.second,
            "lin_rbf1": ours.gate.first,
            "lin_sbf2": ours.angular.second,
            "lin_kj": ours.sent,
            "lin_ji": ours.own,
            "lin_down": ours.down,
            "lin_up": ours.up,
            "lin": ours.skip,
            "lin_sbf1": {"weight": ours.angular.first.weight * scale},
        }
        for name, residuals in (("before", [ours.before_skip]), ("after", ours.after_skip)):
            for i, residual in enumerate(residuals):
                layers |= {f"layers_{name}_skip.{i}.lin{j + 1}": residual.layers[j] for j in (0, 1)}
        block = InteractionPPBlock(width, like.size(1), 8, 7, 6, 1, 2, F.silu)
        block.lin_rbf1 = nn.Linear(edge_width, 8, bias=False)
        self.interaction = load(block, like, **all_named(layers))

        names = ("lin_up", "lins.0", "lins.1", "lins.2", "lin")
        layers = dict(zip(names, ours.output, strict=True))
        layers["lin_rbf"] = {"weight": ours.output_gate.weight * scale}
        self.output = load(
            OutputPPBlock(edge_width, width, width, width, 3, F.silu), like, **all_named(layers)
        )

    def forward(self, x: Tensor, state: None, graph: Graph) -> tuple[Tensor, None]:
        senders, receivers = graph.edge_index
        basis = F.pad(graph.edge_attr, (0, 1), value=1) * graph.geometry["envelope"]
        ends = x.index_select(0, receivers), x.index_select(0, senders)
        m = F.silu(self.embedding(torch.cat([*ends, F.silu(self.basis(basis))], 1)))
        m = self.interaction(m, basis, *graph.geometry["triplets"])
        return self.output(m, basis, receivers, len(x)), state


def all_named(layers: dict[str, Any]) -> dict[str, Tensor]:
    return {
        key: value for name, layer in layers.items() for key, value in named(name, layer).items()
    }


class Egnn(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        edge = with_bias(ours.edge)
        weights = [*ours.nodes.weight.chunk(2), ours.u.T * ours.distance_scale, edge["weight"]]
        first = linear_from({"weight": torch.cat(weights, 1), "bias": edge["bias"]})
        self.message = nn.Sequential(first, nn.SiLU(), plain(ours.message), nn.SiLU())
        self.move = ours.move and nn.Sequential(plain(ours.move), nn.SiLU())
        self.w = ours.move and nn.Parameter(ours.w.T.detach().clone())
        self.update, self.sum_scale = plain(ours.update), ours.sum_scale

    def forward(self, x: Tensor, moved: Tensor | None, graph: Graph) -> tuple[Tensor, Tensor]:
        (senders, receivers), envelope = graph.edge_index, graph.geometry["envelope"]
        moved = x.new_zeros(len(x), 3) if moved is None else moved
        d = (
            graph.geometry["vectors"]
            + moved.index_select(0, senders)
            - moved.index_select(0, receivers)
        )
        ends = x.index_select(0, receivers), x.index_select(0, senders)
        m = self.message(torch.cat([*ends, d.square().sum(1, keepdim=True), graph.edge_attr], 1))
        if self.move:
            moved = moved.index_add(
                0, receivers, d * (self.move(m) @ self.w * envelope * self.sum_scale**2)
            )
        received = torch.zeros_like(x).index_add(0, receivers, m * envelope) * self.sum_scale
        return self.update(torch.cat([x, received], 1)), moved


REFERENCES = {c.__name__.lower(): c for c in (Gat, Gine, Pna, Cgcnn, Schnet, Dimenet, Egnn, Painn)}

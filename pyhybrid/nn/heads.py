"""From the trunk's output to predictions in the targets' own units, or to logits."""

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.elements import ELEMENTS
from pyhybrid.nn.layers import mlp
from pyhybrid.nn.profile import Profile, Target, column_names


def sum_per_graph(values: Tensor, batch: dict[str, Tensor]) -> Tensor:
    # A GPU adds in any order. In float64, that does not show in a float32 result.
    terms = values.double() if values.is_cuda else values
    totals = terms.new_zeros(batch["ptr"].size(0) - 1, terms.size(1))
    return totals.index_add(0, batch["graph_of_node"], terms).to(values.dtype)


def _sizes(batch: dict[str, Tensor]) -> Tensor:
    return batch["ptr"].diff().clamp(min=1).unsqueeze(1)


class Pooling(nn.Module):
    """A network on the sum, mean and maximum of each graph's channels.

    It can tell the largest ring, say, which neither a sum nor a mean of the atoms' shares can.
    """

    scales: Tensor

    def __init__(self, width: int, scales: list[float], mean_size: float) -> None:
        super().__init__()
        self.network = mlp(3 * width, width, len(scales))
        self.mean_size = mean_size
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float64), False)

    def forward(self, x: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self.network(ops.pools(x, batch["ptr"], 1 / self.mean_size)) * self.scales


class Head(nn.Module):
    """All targets of one readout. Scales and references are float64, as total energies need."""

    scales: Tensor
    offsets: Tensor
    references: Tensor

    def __init__(self, width: int, targets: list[Target]) -> None:
        super().__init__()
        self.readout: str = targets[0].readout
        columns = [target for target in targets for _ in target.offsets]
        self.network = mlp(width, width, len(columns))
        scales = torch.tensor([target.scale for target in columns], dtype=torch.float64)
        offsets = scales.new_tensor([offset for target in targets for offset in target.offsets])
        references = scales.new_tensor([t.references or [0] * (ELEMENTS + 1) for t in columns])
        self.register_buffer("scales", scales, persistent=False)
        self.register_buffer("offsets", offsets, persistent=False)
        self.register_buffer("references", references.T.contiguous() + offsets, persistent=False)

    def forward(self, x: Tensor, batch: dict[str, Tensor]) -> Tensor:
        if self.readout == "mean":
            outputs = self.network(sum_per_graph(x, batch) / _sizes(batch))
            return outputs * self.scales + self.offsets
        references = self.references.index_select(0, batch["numbers"].long())
        shares = self.network(x) * self.scales + references
        if self.readout != "sum":
            return shares
        batch["shares"] = shares  # for callers who want the energy of each atom
        return sum_per_graph(shares, batch)


class FixedSums(nn.Module):
    """Shifts a graph's atoms equally, so that the targets with a `sum_to` add up to it."""

    constrained: Tensor
    constants: Tensor
    from_inputs: Tensor

    def __init__(self, targets: list[Target], graph_inputs: list[str]) -> None:
        super().__init__()
        totals = [target.sum_to for target in targets for _ in target.offsets]
        buffers = {
            "constrained": [total is not None for total in totals],
            "constants": [0 if isinstance(total, str) else total or 0 for total in totals],
            "from_inputs": [[total == name for total in totals] for name in graph_inputs],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64), persistent=False)

    def forward(self, values: Tensor, batch: dict[str, Tensor]) -> Tensor:
        missing = self.constants - sum_per_graph(values, batch)
        if self.from_inputs.numel() > 0:
            missing = missing + batch["graph_inputs"] @ self.from_inputs
        shifts = missing * self.constrained / _sizes(batch)
        return values + shifts.index_select(0, batch["graph_of_node"])


class Heads(nn.Module):
    """Returns the outputs for graphs and for atoms, but for forces and stress."""

    order: Tensor

    def __init__(self, width: int, profile: Profile, pooling: bool) -> None:
        super().__init__()
        groups: dict[str, list[Target]] = {}
        for target in profile.targets:
            if not target.derivative_of:
                groups.setdefault(target.readout, []).append(target)
        self.heads = nn.ModuleDict({name: Head(width, group) for name, group in groups.items()})
        of_atoms = groups.pop("atom", [])
        self.fixed_sums = (
            FixedSums(of_atoms, list(profile.extras.get("graph_inputs", ())))
            if any(target.sum_to is not None for target in of_atoms)
            else None
        )
        spreads = [target.spread for target in profile.graph_targets for _ in target.offsets]
        self.pooling = Pooling(width, spreads, profile.mean_size) if pooling and spreads else None
        place = {target.name: i for i, target in enumerate(profile.graph_targets)}
        places = [place[name] for group in groups.values() for name in column_names(group)]
        self.register_buffer("order", torch.tensor(places).argsort(stable=True), persistent=False)

    def forward(self, x: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        per_graph = [x.new_zeros(batch["ptr"].size(0) - 1, 0, dtype=torch.float64)]
        per_atom = x.new_zeros(x.size(0), 0, dtype=torch.float64)
        for readout, head in self.heads.items():
            if readout == "atom":
                per_atom = head(x, batch)
            else:
                per_graph.append(head(x, batch))
        if self.fixed_sums is not None:
            per_atom = self.fixed_sums(per_atom, batch)
        of_graphs = torch.cat(per_graph, 1).index_select(1, self.order)
        if self.pooling is not None:
            of_graphs = of_graphs + self.pooling(x, batch)
        return of_graphs, per_atom

"""From the trunk's output to predictions in the targets' own units."""

import torch
from torch import Tensor, nn

from pyhybrid.nn.layers import mlp
from pyhybrid.nn.profile import Profile, Target


def sum_per_graph(values: Tensor, batch: dict[str, Tensor]) -> Tensor:
    totals = values.new_zeros(batch["ptr"].size(0) - 1, values.size(1))
    return totals.index_add(0, batch["graph_of_node"], values)


class Head(nn.Module):
    """All targets of one readout. Scales and references are float64, as total energies need."""

    scales: Tensor
    references: Tensor

    def __init__(self, width: int, targets: list[Target]) -> None:
        super().__init__()
        self.readout: str = targets[0].readout
        self.network = mlp(width, width, len(targets))
        scales = torch.tensor([target.scale for target in targets], dtype=torch.float64)
        references = scales.new_tensor([target.references for target in targets]).T.contiguous()
        self.register_buffer("scales", scales, persistent=False)
        self.register_buffer("references", references, persistent=False)

    def forward(self, x: Tensor, batch: dict[str, Tensor]) -> Tensor:
        references = self.references.index_select(0, batch["numbers"].long())
        if self.readout == "mean":
            counts = batch["ptr"].diff().clamp(min=1).unsqueeze(1)
            outputs = self.network(sum_per_graph(x, batch) / counts)
            return outputs * self.scales + sum_per_graph(references, batch) / counts
        shares = self.network(x) * self.scales + references
        return sum_per_graph(shares, batch) if self.readout == "sum" else shares


class Heads(nn.Module):
    """Returns the predictions for graphs [G, graph targets] and for atoms [N, atom targets]."""

    order: Tensor

    def __init__(self, width: int, profile: Profile) -> None:
        super().__init__()
        groups: dict[str, list[Target]] = {}
        for target in profile.graph_targets + profile.atom_targets:
            groups.setdefault(target.readout, []).append(target)
        self.heads = nn.ModuleDict({name: Head(width, group) for name, group in groups.items()})
        grouped = [target.name for group in groups.values() for target in group]
        order = [grouped.index(target.name) for target in profile.graph_targets]
        self.register_buffer("order", torch.tensor(order, dtype=torch.long), persistent=False)

    def forward(self, x: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        per_graph = [x.new_zeros(batch["ptr"].size(0) - 1, 0, dtype=torch.float64)]
        per_atom = x.new_zeros(x.size(0), 0, dtype=torch.float64)
        for readout, head in self.heads.items():
            if readout == "atom":
                per_atom = head(x, batch)
            else:
                per_graph.append(head(x, batch))
        return torch.cat(per_graph, 1).index_select(1, self.order), per_atom

"""From the fields of a batch to a matrix: categories one-hot, and numbers standardised."""

import torch
from torch import Tensor, nn

from pyhybrid.nn.profile import Profile

CATEGORICAL = {
    "node": ("numbers", "atom_categories", "node_codes"),
    "edge": ("bond_categories", "edge_codes"),
}


def as_columns(values: Tensor) -> Tensor:
    return values.unsqueeze(1) if values.dim() == 1 else values


class Features(nn.Module):
    """The features of nodes or of edges. A code that training never saw gives no one at all."""

    categorical: list[str]
    numeric: list[str]
    slots: Tensor
    column_starts: Tensor
    mean: Tensor
    inverse_deviation: Tensor

    def __init__(self, profile: Profile, level: str) -> None:
        super().__init__()
        self.of_nodes = level == "node"
        self.categorical = [name for name in CATEGORICAL[level] if name in profile.vocabularies]
        self.numeric = [name for name in profile.moments if name.startswith(level)]

        # Each column has 256 entries, for the codes -128 to 127. Unknown ones go to the ones.
        columns = [codes for name in self.categorical for codes in profile.vocabularies[name]]
        known = [256 * i + 128 + code for i, codes in enumerate(columns) for code in codes]
        self.categories = len(known)
        mean = torch.tensor([x for name in self.numeric for x in profile.moments[name][0]])
        deviation = torch.tensor([x for name in self.numeric for x in profile.moments[name][1]])
        self.width = max(len(known) + len(mean), 1)  # bare edges get a column of zeros
        slots = torch.full((256 * len(columns),), self.width)
        slots[known] = torch.arange(len(known))

        self.register_buffer("slots", slots, persistent=False)
        self.register_buffer("column_starts", 256 * torch.arange(len(columns)) + 128, False)
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("inverse_deviation", 1 / deviation, persistent=False)

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        """[rows, width + 1], with a last column of ones."""
        rows = batch["numbers"].size(0) if self.of_nodes else batch["edge_index"].size(1)
        features = self.mean.new_zeros(rows, self.width + 1)
        features[:, -1].fill_(1)
        if self.categories > 0:
            features.scatter_(1, self._slots(batch), 1.0)
        if len(self.numeric) > 0:
            numbers = torch.cat([batch[name].to(self.mean.dtype) for name in self.numeric], 1)
            features[:, self.categories : -1] = (numbers - self.mean) * self.inverse_deviation
        return features

    def unknown(self, batch: dict[str, Tensor]) -> Tensor:
        """[count, 3]: the row, column and code of each category that training never saw."""
        if self.categories == 0:
            return self.slots.new_zeros(0, 3)
        unseen = self._slots(batch) == self.width
        return torch.cat([unseen.nonzero(), self._codes(batch)[unseen].unsqueeze(1)], 1)

    def _codes(self, batch: dict[str, Tensor]) -> Tensor:
        return torch.cat([as_columns(batch[name]).long() for name in self.categorical], 1)

    def _slots(self, batch: dict[str, Tensor]) -> Tensor:
        return self.slots.take(self._codes(batch).clamp(-128, 127) + self.column_starts)

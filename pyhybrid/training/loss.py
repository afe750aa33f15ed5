"""The weighted loss over all targets. Missing labels are masked."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from pyhybrid.config import Config
from pyhybrid.nn import Profile

LABELS = ("graph_labels", "atom_labels")

_PENALTIES: dict[str, Callable[[Tensor], Tensor]] = {
    "mae": torch.abs,
    "mse": torch.square,
    "huber": lambda errors: F.huber_loss(errors, torch.zeros_like(errors), reduction="none"),
}


class Loss:
    """The weighted mean over targets of each one's mean penalty, in units of its spread."""

    def __init__(self, profile: Profile, config: Config) -> None:
        levels = profile.graph_targets, profile.atom_targets
        by_name = {target.name: target.weight for target in config.targets}
        weights = torch.tensor([by_name[t.name] for level in levels for t in level], dtype=float)
        self.weights = weights / weights.sum()
        self.spreads = [weights.new_tensor([target.spread for target in level]) for level in levels]
        self.penalty = _PENALTIES[config.training.loss]

    def __call__(
        self, predictions: Sequence[Tensor], labels: Sequence[Tensor], counts: Tensor
    ) -> Tensor:
        """`counts` holds each target's number of labels, over the shares of all ranks."""
        sums = [
            self.penalty((predicted - known).masked_fill(known.isnan(), 0) / spreads).sum(0)
            for predicted, known, spreads in zip(predictions, labels, self.spreads, strict=True)
        ]
        return torch.cat(sums) @ (self.weights / counts.clamp(min=1))

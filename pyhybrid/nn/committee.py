"""Several models of one training set, whose disagreement gives error bars."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from pyhybrid.nn.model import Model
from pyhybrid.nn.outputs import Outputs
from pyhybrid.nn.profile import Target

T = TypeVar("T")

SPREAD, LOWER, UPPER = "_spread", "_lower", "_upper"  # appended to a target's name


def error_bars(target: Target, results: Mapping[str, T]) -> dict[str, T]:
    """Those of a committee's results that belong to this target."""
    names = (target.name + ending for ending in (SPREAD, LOWER, UPPER))
    return {name: results[name] for name in names if name in results}


class Interval(NamedTuple):
    """It reaches `factor * hypot(spread, floor)` to each side of the mean."""

    factor: float
    floor: float


class Committee(nn.Module):
    """Maps a batch to the members' mean by target. One member is just that model.

    Several add their standard deviation, and the ends of the interval of each target that has one.
    """

    __jit_ignored_attributes__ = ("profile",)
    __jit_unused_properties__ = ("atom_results", "models")
    names: list[str]
    intervals: dict[str, tuple[float, float]]

    def __init__(
        self, members: Sequence[Model], intervals: Mapping[str, Interval] | None = None
    ) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.profile = members[0].profile
        self.outputs = Outputs(self.profile)
        self.names = [target.name for target in self.profile.targets]
        self.intervals = {name: (x.factor, x.floor) for name, x in (intervals or {}).items()}

    @property
    def atom_results(self) -> set[str]:
        """The names of those that have a row per atom."""
        endings = ("", SPREAD, LOWER, UPPER) if len(self.members) > 1 else ("",)
        return {target.name + end for target in self.profile.atom_targets for end in endings}

    @property
    def models(self) -> list[Model]:
        return [member for member in self.members if isinstance(member, Model)]

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        opinions: list[dict[str, Tensor]] = []
        for member in self.members:
            per_graph, per_atom = member(batch)
            opinions.append(self.outputs(per_graph, per_atom))
        return self.combine(opinions)

    def combine(self, opinions: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        if len(opinions) == 1:
            return opinions[0]
        results: dict[str, Tensor] = {}
        for name in opinions[0]:
            values = torch.stack([opinion[name] for opinion in opinions])
            mean = results[name] = values.mean(0)
            if name in self.names:
                spread = ((values - mean).square().sum(0) / (len(opinions) - 1)).sqrt()
                results[name + "_spread"] = spread
                if name in self.intervals:
                    factor, floor = self.intervals[name]
                    reach = factor * (spread.square() + floor * floor).sqrt()
                    results[name + "_lower"], results[name + "_upper"] = mean - reach, mean + reach
        return results

    @classmethod
    def of(cls, model: "Model | Committee") -> "Committee":
        return cls([model]) if isinstance(model, Model) else model

    def to_dict(self) -> dict[str, Any]:
        return {"members": [model.to_dict() for model in self.models], "intervals": self.intervals}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Committee":
        intervals = {name: Interval(*pair) for name, pair in values["intervals"].items()}
        return cls([Model.from_dict(member) for member in values["members"]], intervals)

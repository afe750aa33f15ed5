"""What a model knows of its training data. It holds plain values only, and is saved with it."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Target:
    """A prediction is `scale` times a head's output, plus references by element.

    `readout` is "atom" for a value per atom. For a value per graph it says whether the atoms'
    shares, references included, are summed or averaged.
    """

    name: str
    readout: Literal["sum", "mean", "atom"]
    references: list[float]  # by atomic number
    spread: float  # of the labels about what the references explain; it standardises the loss
    scale: float


@dataclass(frozen=True)
class Profile:
    cutoff: float | None  # of the radius graph, in Å; None for bond graphs
    periodic: bool
    vocabularies: dict[str, list[list[int]]]  # the codes seen, by field and column
    moments: dict[str, tuple[list[float], list[float]]]  # mean and deviation, by field and column
    descriptors: list[list[float]]  # chemical ones, by atomic number; empty if not used
    mean_degree: float
    mean_log_degree: float  # of log(degree + 1)
    graph_targets: list[Target]
    atom_targets: list[Target]

    @property
    def geometric(self) -> bool:
        return self.cutoff is not None

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Profile":
        targets: dict[str, Any] = {
            level: [Target(**target) for target in values[level]]
            for level in ("graph_targets", "atom_targets")
        }
        return cls(**values | targets)

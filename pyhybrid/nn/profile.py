"""What a model knows of its training data. It holds plain values only, and is saved with it."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Target:
    """An output is `scale` times a head's column, plus its offset and references by element.

    `readout` is "atom" for a value per atom. For a value per graph it says whether the atoms'
    shares, references included, are summed or averaged. Forces and stress have no head.
    """

    name: str
    readout: Literal["sum", "mean", "atom", "forces", "stress"]
    references: list[float]  # by atomic number; empty for none
    spread: float  # of the labels about what the references explain; it standardises the loss
    scale: float
    kind: str = "regression"  # a key of `pyhybrid.tasks.TASKS`
    offsets: list[float] = field(default_factory=lambda: [0.0])  # one per column of the output
    link: Literal["identity", "sigmoid", "softmax"] = "identity"  # from outputs to predictions
    classes: list[int | str] = field(default_factory=list)
    sum_to: float | str | None = None  # what a graph's atoms add up to: a number or a graph input
    derivative_of: str | None = None
    unit: str | None = None  # as the user stated it

    @property
    def width(self) -> int:
        return len(self.offsets)

    @property
    def per_atom(self) -> bool:
        return self.readout in ("atom", "forces")

    @property
    def level(self) -> str:
        return "atom" if self.per_atom else "graph"


def column_names(targets: list[Target]) -> list[str]:
    """For each column of a level's output, its target."""
    return [target.name for target in targets for _ in range(target.width)]


@dataclass(frozen=True)
class Profile:
    cutoff: float | None  # of the radius graph, in Å; None for bond graphs
    periodic: bool
    vocabularies: dict[str, list[list[int]]]  # the codes seen, by field and column
    moments: dict[str, tuple[list[float], list[float]]]  # mean and deviation, by field and column
    descriptors: list[list[float]]  # chemical ones, by atomic number; empty if not used
    mean_degree: float
    mean_log_degree: float  # of log(degree + 1)
    graph_targets: list[Target]  # in both lists, a derivative comes last
    atom_targets: list[Target]
    # By the field that holds them, the extra inputs' names and widths.
    extras: dict[str, dict[str, int]] = field(default_factory=dict)
    layout: dict[str, int] | None = None  # for plain graphs, the width of each field they have
    explicit_hydrogens: bool = False  # whether structures that lack them are refused
    mean_size: float = 1.0  # atoms per graph

    @property
    def geometric(self) -> bool:
        return self.cutoff is not None

    @property
    def elements(self) -> bool:
        return any(self.vocabularies["numbers"][0])

    @property
    def targets(self) -> list[Target]:
        return self.graph_targets + self.atom_targets

    @property
    def differentiated(self) -> bool:
        return any(target.derivative_of for target in self.targets)

    @property
    def energy(self) -> Target | None:
        """The target that forces and stress derive from, or else the one called `energy`."""
        name = next((t.derivative_of for t in self.targets if t.derivative_of), "energy")
        return next((t for t in self.graph_targets if t.name == name), None)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Profile":
        targets: dict[str, Any] = {
            level: [Target(**target) for target in values[level]]
            for level in ("graph_targets", "atom_targets")
        }
        return cls(**values | targets)

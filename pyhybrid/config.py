"""Every setting, with its type, default and meaning.

These are plain dataclasses, so that `pyhybrid.nn` needs no validation library.
`pyhybrid.settings` checks a user's values against them.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from pyhybrid.errors import InputError, unknown_choice

# Those of `nn.convs` and `nn.encoders`, listed here so that a misspelt one need not wait for torch.
CONV_NAMES = ("gat", "gine", "pna", "cgcnn", "schnet", "dimenet", "egnn", "painn")
GRAPH_ENCODER_NAMES = ("topological", "laplacian", "rings", "walks")  # in the order of the inputs
_ENCODER_NAMES = ("chemical", *GRAPH_ENCODER_NAMES)

# What the releases that lacked these settings did. The files that they wrote leave them out.
BEFORE_THEY_WERE_SET: dict[str, dict[str, Any]] = {
    "model": {"bounded_vectors": False, "additions": False},
    "training": {"optimiser": "adamw"},
}

# Given edges; or a radius graph, which is `local` if it is periodic or its forces are learnt.
GraphKind = Literal["bonds", "radius", "local"]


def graph_kind(geometric: bool, local: bool) -> GraphKind:
    return "local" if local else "radius" if geometric else "bonds"


def setting(default: Any, description: str, **limits: float) -> Any:
    """A field; `limits` are pydantic's: ge, gt, le and lt."""
    finite = {"allow_inf_nan": False} if isinstance(default, float) else {}
    return field(default=default, metadata={"description": description, **finite, **limits})


@dataclass(frozen=True)
class TargetConfig:
    name: str = field(metadata={"description": "A column, or a key or per-atom array of a frame."})
    weight: float | None = setting(
        None, "Its share of the loss; by default that of its kind.", gt=0, allow_inf_nan=False
    )
    readout: Literal["auto", "sum", "mean"] = setting(
        "auto",
        "How atoms add up to a graph target: `sum` if it grows with size, else `mean`. "
        "`auto` takes the one whose fit to the training set's compositions is better.",
    )
    kind: str = setting(
        "auto", "`regression`, `binary`, `multiclass`, `forces` or `stress`; `auto` infers it."
    )
    loss: Literal["mae", "mse", "huber"] | None = setting(None, "In place of `training.loss`.")
    sum_to: float | str | None = setting(
        None,
        "What an atom target adds up to in each graph: a number, or a column such as a charge.",
    )
    derivative_of: str | None = setting(
        None, "For forces and stress, the energy target, if several could be it."
    )
    unit: str | None = setting(
        None, "Of the labels, for exports and simulations. An energy is by default in eV."
    )


@dataclass(frozen=True)
class InputConfig:
    smiles_column: str | None = setting(None, "By default the column called `smiles`, in any case.")
    cutoff: float = setting(5.0, "Atoms of a structure within this many Å are neighbours.", gt=0)
    validation_fraction: float = setting(0.1, "Used when there is no `split` column.", gt=0, lt=1)
    test_fraction: float = setting(0.1, "Used when there is no `split` column.", ge=0, lt=1)
    split_seed: int | None = setting(None, "Seeds the split, in place of `seed`.", ge=0, lt=2**32)
    extra: tuple[str, ...] = setting(
        (), "Columns, keys or per-atom arrays of numbers that the model takes as inputs."
    )
    labels: str | None = setting(None, "A table of labels, joined to the records by name.")
    join_column: str | None = setting(None, "That table's column of names, if it is not found.")
    validation: str | None = setting(None, "A file, folder or archive to validate on.")
    test: str | None = setting(None, "A file, folder or archive to test on.")
    split: Literal["auto", "random", "scaffold"] = setting(
        "auto", "`auto` takes the splits that the data give, and otherwise random ones."
    )
    coordinates: bool | None = setting(
        None, "For data with both: true learns from the 3D structure, and false from the bonds."
    )


@dataclass(frozen=True)
class ModelConfig:
    scheme: Literal[1, 2, 3, 4] = setting(
        2, "1: message passing alone; 2: with encoders; 3: with attention; 4: with both."
    )
    conv: str | None = setting(
        None, "By default `painn` with coordinates, `gine` with elements alone, and else `pna`."
    )
    layers: int = setting(4, "Blocks in the trunk.", ge=1, le=100)
    hidden: int = setting(48, "Channels per atom.", ge=2, le=4096)
    heads: int = setting(4, "Attention heads; they must divide `hidden`.", ge=1)
    edge_embed_dim: int = setting(
        16, "Channels of the edge embedding; 0 passes on the raw edge features.", ge=0, le=4096
    )
    dropout: float = setting(0.0, "On the output of each branch of a block.", ge=0, lt=1)
    encoders: tuple[str, ...] | None = setting(
        None, f"Any of `{'`, `'.join(_ENCODER_NAMES)}`, in place of the scheme's."
    )
    eigenvectors: int = setting(5, "Laplacian eigenvectors per graph.", ge=1, le=64)
    signed_eigenvectors: bool = setting(
        False, "Raw eigenvectors with random sign flips. Predictions then depend on atom order."
    )
    radial_basis: int = setting(12, "Functions that expand a distance.", ge=1, le=256)
    bounded_vectors: bool = setting(True, "Keep PaiNN's vectors from growing layer by layer.")
    additions: bool | None = setting(
        None,
        "For graphs without coordinates: the encoder `rings` beside a scheme's, "
        "`pooling` and `input_dropout`. By default on, unless a scheme is named.",
    )
    pooling: bool | None = setting(
        None, "Graph targets also see the mean, sum and maximum of the atoms' channels."
    )
    input_dropout: float | None = setting(
        None,
        "On the atoms' features. As an addition, 0.15 for under 8,000 training molecules.",
        ge=0,
        lt=1,
    )

    @property
    def attention(self) -> bool:
        return self.scheme >= 3

    def check_names(self) -> None:
        if self.conv and self.conv.lower() not in CONV_NAMES:
            raise unknown_choice("convolution", self.conv, CONV_NAMES)
        for name in self.encoders or ():
            if name not in _ENCODER_NAMES:
                raise unknown_choice("encoder", name, _ENCODER_NAMES)

    def check_heads(self) -> None:
        """For a whole config only: a file may leave the heads to an option, or to a search."""
        if self.attention and self.hidden % self.heads:
            divisors = [count for count in range(1, self.hidden + 1) if self.hidden % count == 0]
            nearest = min(divisors, key=lambda count: abs(count - self.heads))
            raise InputError(
                f"{self.heads} heads do not divide the hidden width {self.hidden}; {nearest} do"
            )


@dataclass(frozen=True)
class TrainingConfig:
    epochs: int = setting(100, "The most passes over the training set.", ge=1)
    batch_size: int | None = setting(
        None,
        "Graphs per step, over all ranks together. By default 64, or for forces about 128 atoms.",
        ge=1,
    )
    batch_nodes: int | None = setting(
        None, "The most atoms or nodes per step, over all ranks; it lifts the default 64.", ge=1
    )
    batch_edges: int | None = setting(
        None, "The same for edges, counted in both directions. A larger graph comes alone.", ge=1
    )
    optimiser: Literal["soap", "adamw"] = setting("soap", "SOAP needs far fewer epochs.")
    learning_rate: float | None = setting(
        None,
        "The peak rate. By default 0.005 for SOAP, and less beyond 48 channels; for AdamW 0.002, "
        "or 0.0005 if all targets are binary. To fine-tune an old target, 0.3 times that.",
        gt=0,
        allow_inf_nan=False,
    )
    weight_decay: float = setting(0.01, "Of the weights, times the rate.", ge=0)
    loss: Literal["mae", "mse", "huber"] = setting("mae", "For standardised numeric targets.")
    gradient_clip: float = setting(1.0, "The largest gradient norm.", gt=0)
    patience: int = setting(30, "Stop after this many epochs with no better validation loss.", ge=1)
    minutes: float | None = setting(
        None, "Save and exit this long after the start; `--resume` continues.", gt=0
    )
    device: Literal["auto", "cpu", "gpu"] = setting("auto", "`auto` takes a GPU if there is one.")
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "Of the dense layers' products in training steps; all else stays float32."
    )
    freeze: bool = setting(False, "With `start_from`, keep its trunk's weights as they are.")
    tensorboard: bool = setting(False, "Also log each epoch to the run's `tensorboard` folder.")


@dataclass(frozen=True)
class SearchConfig:
    """What `search` and `study` use; `train` ignores it."""

    trials: int = setting(20, "Short trainings per scheme.", ge=0, le=100_000)
    epochs: int | None = setting(None, "Of a trial; by default a tenth of `training.epochs`.", ge=1)
    space: str | dict[str, Any] = setting(  # noqa: RUF009
        "default", "What to search: `default`, `paper`, a YAML file, or such a mapping."
    )
    max_parameters: int | None = setting(None, "No larger model is trained.", ge=1)
    minutes: float | None = setting(
        None,
        "Time for the trials, of which a study gives each scheme a quarter.",
        gt=0,
        allow_inf_nan=False,
    )
    prune: bool = setting(True, "Stop a trial that lags behind the median of the earlier ones.")
    workers: int | None = setting(
        None,
        "Trainings side by side, without MPI; by default up to one per GPU, or core.",
        ge=1,
        le=1024,
    )
    seeds: int = setting(3, "Long trainings of each scheme's winner, in a study.", ge=1, le=1000)


@dataclass(frozen=True)
class Config:
    data: str | None = setting(None, "A file, folder, archive, pattern, store or data set's name.")
    targets: tuple[TargetConfig, ...] = setting((), "What to learn: names, or the entries below.")
    out: str | None = setting(None, "The run folder; by default a new one under `runs/`.")
    seed: int = setting(0, "Seeds the split, the weights and the batch order.", ge=0, lt=2**32)
    paper: str | None = setting(
        None, "Take the paper's best model for this dataset and the scheme, as in `zinc`."
    )
    ensemble: int = setting(1, "Train a committee of so many models, for error bars.", ge=1, le=100)
    start_from: str | None = setting(None, "A run whose trained model this one starts from.")
    input: InputConfig = field(default_factory=InputConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    search: SearchConfig = field(default_factory=SearchConfig)

    @property
    def split_seed(self) -> int:
        return self.seed if self.input.split_seed is None else self.input.split_seed

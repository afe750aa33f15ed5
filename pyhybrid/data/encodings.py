"""Running encoders over a set of graphs."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch

from pyhybrid.config import GraphKind
from pyhybrid.data.fields import ENCODINGS
from pyhybrid.data.graphs import Graphs
from pyhybrid.errors import InputError


class Encoder(Protocol):
    @property
    def key(self) -> str:
        """Its name and every setting that shapes its values, such as "laplacian5"."""

    def __call__(
        self, edge_index: torch.Tensor, ptr: torch.Tensor, nodes: int, /
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Values for nodes [N, a] and edges [E, b]. Raises ValueError if a graph is too large."""


EncodersFor = Callable[[GraphKind], Sequence[Encoder]]


def encoding_names(encoder: Encoder) -> list[str]:
    return [f"{level}_{encoder.key}" for level in ENCODINGS]


def add_encodings(
    graphs: Graphs, encoders: Sequence[Encoder], source: str, records: np.ndarray
) -> Graphs:
    """The graphs with those encodings added that they lack."""
    for encoder in encoders:
        names = encoding_names(encoder)
        if len(graphs) and names[0] not in graphs.columns:
            try:
                values = _encode(encoder, graphs, np.arange(len(graphs)))
            except ValueError:
                _blame_largest(encoder, graphs, source, records)
                raise
            graphs = graphs.with_columns(dict(zip(names, values, strict=True)))
    return graphs


def _encode(encoder: Encoder, graphs: Graphs, indices: np.ndarray) -> list[np.ndarray]:
    batch = graphs.batch(indices)
    outputs = encoder(batch["edge_index"], batch["ptr"], int(batch["ptr"][-1]))
    return [output.numpy(force=True) for output in outputs]


def _blame_largest(encoder: Encoder, graphs: Graphs, source: str, records: np.ndarray) -> None:
    largest = graphs.node_counts.argmax()
    try:
        _encode(encoder, graphs, np.array([largest]))
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source}, record {records[largest]}: {cause}") from None

"""Encoders that describe a graph's structure. That called `rings` is the class `Rings`.

Each maps (edge_index, ptr, nodes) to values for nodes and for edges. In a batch these are the
fields `node_<key>` and `edge_<key>`: a store keeps them, and a model computes those that it lacks.
"""

from collections.abc import Callable

from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.config import GRAPH_ENCODER_NAMES, ModelConfig

_WALK_LENGTHS = 12


class GraphEncoder(nn.Module):
    key: str  # the name, and every setting that shapes the values
    signed: bool  # whether each column of a graph's node values has an arbitrary sign
    # As in the paper, edges take the values of only the first such encoder that is in use.
    rival_on_edges = False
    # Counts are not scaled up: a rare one would drown all other features.
    counts = False

    def __init__(self, key: str, signed: bool = False) -> None:
        super().__init__()
        self.key, self.signed = key, signed


class Topological(GraphEncoder):
    rival_on_edges = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__("topological")

    def forward(self, edge_index: Tensor, ptr: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        return ops.topological_encodings(edge_index, ptr, nodes)


class Laplacian(GraphEncoder):
    rival_on_edges = True

    def __init__(self, config: ModelConfig) -> None:
        signed = config.signed_eigenvectors
        super().__init__(f"laplacian{config.eigenvectors}{'_signed' * signed}", signed)
        self.count = config.eigenvectors

    def forward(self, edge_index: Tensor, ptr: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        if not self.signed:
            return ops.laplacian_encodings(edge_index, ptr, self.count, nodes)
        _, vectors = ops.laplacian_eigenvectors(edge_index, ptr, self.count, nodes)
        return vectors, (vectors[edge_index[0]] - vectors[edge_index[1]]).abs()


class Rings(GraphEncoder):
    counts = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__("rings")

    def forward(self, edge_index: Tensor, ptr: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        return ops.ring_encodings(edge_index, ptr, nodes)


class Walks(GraphEncoder):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(f"walks{_WALK_LENGTHS}")
        self.lengths = _WALK_LENGTHS

    def forward(self, edge_index: Tensor, ptr: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        return ops.walk_encodings(edge_index, ptr, self.lengths, nodes)


GRAPH_ENCODERS: dict[str, Callable[[ModelConfig], GraphEncoder]] = {
    name: globals()[name.capitalize()] for name in GRAPH_ENCODER_NAMES
}

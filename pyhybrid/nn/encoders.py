"""Encoders that describe a graph's structure.

Each maps (edge_index, ptr, nodes) to values for nodes and for edges. In a batch these are the
fields `node_<key>` and `edge_<key>`: a store keeps them, and a model computes those that it lacks.
"""

from collections.abc import Callable

from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.config import ModelConfig


class GraphEncoder(nn.Module):
    key: str  # the name, and every setting that shapes the values
    signed: bool  # whether each column of a graph's node values has an arbitrary sign

    def __init__(self, key: str, signed: bool = False) -> None:
        super().__init__()
        self.key, self.signed = key, signed


class Topological(GraphEncoder):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__("topological")

    def forward(self, edge_index: Tensor, ptr: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        return ops.topological_encodings(edge_index, ptr, nodes)


class Laplacian(GraphEncoder):
    def __init__(self, config: ModelConfig) -> None:
        signed = config.signed_eigenvectors
        super().__init__(f"laplacian{config.eigenvectors}{'_signed' * signed}", signed)
        self.count = config.eigenvectors

    def forward(self, edge_index: Tensor, ptr: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
        if not self.signed:
            return ops.laplacian_encodings(edge_index, ptr, self.count, nodes)
        _, vectors = ops.laplacian_eigenvectors(edge_index, ptr, self.count, nodes)
        return vectors, (vectors[edge_index[0]] - vectors[edge_index[1]]).abs()


# As in the paper, edges take the values of the first of these that is in use, and nodes of all.
GRAPH_ENCODERS: dict[str, Callable[[ModelConfig], GraphEncoder]] = {
    "topological": Topological,
    "laplacian": Laplacian,
}

"""The one block that all four schemes stack."""

from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.config import ModelConfig
from pyhybrid.nn.convs import Conv
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import LayerNorm, Linear, mlp


class Attention(nn.Module):
    """Multi-head self-attention among the nodes of each graph."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.projection = Linear(width, 3 * width)
        self.output = Linear(width, width)

    def forward(self, x: Tensor, ptr: Tensor) -> Tensor:
        qkv = self.projection(x).unflatten(1, (3, self.heads, -1))
        return self.output(ops.packed_attention(qkv, ptr).flatten(1))


class Block(nn.Module):
    """s = norm(x + conv(x)) + norm(x + attention(x)), and then norm(s + feed_forward(s)).

    Norms are per node, so nothing passes between the graphs of a batch.
    """

    def __init__(self, conv: Conv, config: ModelConfig) -> None:
        super().__init__()
        width = config.hidden
        self.dropout = config.dropout
        self.conv, self.conv_norm = conv, LayerNorm(width)
        self.attention = Attention(width, config.heads) if config.attention else None
        self.attention_norm = LayerNorm(width) if config.attention else None
        self.feed_forward, self.output_norm = mlp(width, 2 * width, width), LayerNorm(width)

    def forward(
        self, x: Tensor, state: Tensor | None, edges: Edges, ptr: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        change, state = self.conv(x, state, edges)
        mixed = self.conv_norm(self._residual(change, x))
        if self.attention is not None and self.attention_norm is not None:
            mixed = self.attention_norm(self._residual(self.attention(x, ptr), x)).add_(mixed)
        return self.output_norm(self._residual(self.feed_forward(mixed), mixed)), state

    def _residual(self, change: Tensor, x: Tensor) -> Tensor:
        # In place, while `change` is in cache: no operator keeps its result for the backward pass.
        if self.training and self.dropout > 0:
            change = ops.dropout(change, self.dropout)
        return change.add_(x)

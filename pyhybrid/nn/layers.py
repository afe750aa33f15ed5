"""Torch's dense layers, with their parameters and initialisation, on the native kernels."""

from torch import Tensor, nn

from pyhybrid import ops


class Linear(nn.Linear):
    """With `activate`, SiLU is applied to the input first."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True, activate: bool = False):
        super().__init__(inputs, outputs, bias)
        self.activate = activate

    def forward(self, x: Tensor) -> Tensor:
        return ops.linear(x, self.weight, self.bias, self.activate)


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        return ops.layer_norm(x, self.weight, self.bias)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Linear, SiLU, linear."""
    return nn.Sequential(Linear(inputs, hidden), Linear(hidden, outputs, activate=True))

"""The rules that turn a gradient into a change of the weights.

A rule is given the vectors of all weights and gradients. Its call takes `controls` on their
device: the step, from 1; the rate; a divisor of the gradient; and 1 if nothing is to change.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from pyhybrid.ops.soap import soap_blocks, soap_step

_CHUNKS_ON_A_GPU = 32  # torch's kernel would give a whole small model to a few blocks
_MOMENTS = ("exp_avg", "exp_avg_sq")


class Soap:
    def __init__(
        self, weights: Tensor, gradient: Tensor, shapes: Sequence[torch.Size], decay: float
    ) -> None:
        blocks, size = soap_blocks(shapes)
        self._state = weights.new_zeros(size)
        self._tensors = weights, self._state, gradient, blocks.to(weights.device)
        self._decay = decay

    def __call__(self, controls: Tensor) -> None:
        soap_step(*self._tensors, controls, self._decay)

    def state(self) -> dict[str, Any]:
        return {"soap": self._state.to("cpu", copy=True)}

    def restore(self, state: dict[str, Any]) -> None:
        self._state.copy_(state["soap"])


class AdamW:
    def __init__(
        self, weights: Tensor, gradient: Tensor, shapes: Sequence[torch.Size], decay: float
    ) -> None:
        self._moments = {name: torch.zeros_like(weights) for name in _MOMENTS}
        count = _CHUNKS_ON_A_GPU if weights.is_cuda else 1
        self._chunks = [list(x.chunk(count)) for x in (weights, gradient, *self._moments.values())]
        self._decay = decay

    def __call__(self, controls: Tensor) -> None:
        step, rate, excess, stopped = controls
        weights, gradient, mean, squares = self._chunks
        adamw(
            *(weights, gradient, mean, squares, [], list((step - 1).repeat(len(weights)))),
            fused=True,
            grad_scale=excess,
            found_inf=stopped,
            lr=rate,
            weight_decay=self._decay,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def state(self) -> dict[str, Any]:
        """The moments lie as in the state of torch's AdamW for one tensor."""
        moments = {name: values.to("cpu", copy=True) for name, values in self._moments.items()}
        return {"adam": {"state": {0: moments}}}

    def restore(self, state: dict[str, Any]) -> None:
        for name, values in self._moments.items():
            if state["steps"]:
                values.copy_(state["adam"]["state"][0][name])
            else:
                values.zero_()


UPDATES: dict[str, type[Soap | AdamW]] = {"soap": Soap, "adamw": AdamW}

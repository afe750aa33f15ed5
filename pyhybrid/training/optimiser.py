"""AdamW with gradient clipping and a running average of the weights."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from pyhybrid.config import TrainingConfig

_SLOWEST_AVERAGE = 0.005  # the least share that a step has in the average
_CHUNKS_ON_A_GPU = 32  # torch's kernel would give a whole small model to a few blocks
_MOMENTS = ("exp_avg", "exp_avg_sq")


class Optimiser:
    """Makes the model's parameters views of one vector, so that a step is a few calls in all.

    `update` reads and writes the same tensors every time, and none from the host, so that a GPU
    can record it. From the first gradient that is not finite, it leaves the weights as they are.
    """

    def __init__(self, model: nn.Module, config: TrainingConfig) -> None:
        self.config, self.parameters = config, list(model.parameters())
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.average, self.gradient = self.weights.clone(), torch.zeros_like(self.weights)
        self.moments = {name: torch.zeros_like(self.weights) for name in _MOMENTS}
        self.steps, self.learning_rate = 0, 0.0
        device, chunks = self.weights.device, _CHUNKS_ON_A_GPU if self.weights.is_cuda else 1
        vectors = self.weights, self.gradient, *self.moments.values()
        self._chunks = [list(vector.chunk(chunks)) for vector in vectors]
        self._updates = torch.zeros(len(self._chunks[0]), device=device)  # a count for each chunk
        self._rate, self.stopped = torch.zeros((), device=device), torch.zeros((), device=device)

    @property
    def good_steps(self) -> int:
        return int(self._updates[0])

    def set_gradient(self, parts: Sequence[Tensor]) -> None:
        torch.cat([part.reshape(-1) for part in parts], out=self.gradient)

    def start_step(self, learning_rate: float) -> None:
        self.steps, self.learning_rate = self.steps + 1, learning_rate
        self._rate.fill_(learning_rate)

    def update(self) -> None:
        excess = (self.gradient.norm() / self.config.gradient_clip).float()
        self.stopped.masked_fill_(~(excess < torch.inf), 1)
        weights, gradient, mean, squares = self._chunks
        adamw(
            *(weights, gradient, mean, squares, [], list(self._updates.unbind())),
            fused=True,
            grad_scale=excess.clamp(min=1),
            found_inf=self.stopped,
            lr=self._rate,
            weight_decay=self.config.weight_decay,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        self.average.lerp_(self.weights, (10 / (9 + self._updates[0])).clamp(_SLOWEST_AVERAGE, 1))

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """Within this, the model has the averaged weights."""
        latest = self.weights.clone()
        self.weights.copy_(self.average)
        try:
            yield
        finally:
            self.weights.copy_(latest)

    def state(self) -> dict[str, Any]:
        """On the CPU. The moments lie as in the state of torch's AdamW for one tensor."""
        moments = {name: values.to("cpu", copy=True) for name, values in self.moments.items()}
        return {
            "weights": self.weights.to("cpu", copy=True),
            "average": self.average.to("cpu", copy=True),
            "steps": self.steps,
            "adam": {"state": {0: moments}},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.weights.copy_(state["weights"])
        self.average.copy_(state["average"])
        self.steps = state["steps"]
        self._updates.fill_(self.steps)
        for name, values in self.moments.items():
            values.copy_(state["adam"]["state"][0][name]) if self.steps else values.zero_()

"""Clips the gradient, updates the weights by a rule, and keeps their running average."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pyhybrid.config import TrainingConfig
from pyhybrid.training.updates import UPDATES

_SLOWEST_AVERAGE = 0.005  # the least share that a step has in the average
_LAP = 1_000_000  # Float32 cannot count past 2^24, so the rule's steps repeat the second million.


class Optimiser:
    """Makes the model's parameters views of one vector, so that a step is a few calls in all.

    `update` reads and writes the same tensors every time, and none from the host, so that a GPU
    can record it. From the first gradient that is not finite, it leaves the weights as they are.
    """

    def __init__(self, model: nn.Module, config: TrainingConfig) -> None:
        self.config = config
        self.parameters = [weight for weight in model.parameters() if weight.requires_grad]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.average, self.gradient = self.weights.clone(), torch.zeros_like(self.weights)
        self.steps, self.learning_rate = 0, 0.0
        shapes = [weight.shape for weight in self.parameters]
        rule = UPDATES[config.optimiser]
        self._rule = rule(self.weights, self.gradient, shapes, config.weight_decay)
        self._controls = torch.zeros(4, device=self.weights.device)
        self._step, self._rate, self._excess, self.stopped = self._controls
        self._updates = self._step.new_zeros((), dtype=torch.float64)

    @property
    def good_steps(self) -> int:
        return int(self._updates)

    def set_gradient(self, parts: Sequence[Tensor]) -> None:
        torch.cat([part.reshape(-1) for part in parts], out=self.gradient)

    def start_step(self, learning_rate: float) -> None:
        self.steps, self.learning_rate = self.steps + 1, learning_rate
        self._rate.fill_(learning_rate)

    def update(self) -> None:
        self._excess.copy_(self.gradient.norm() / self.config.gradient_clip).clamp_(min=1)
        self.stopped.masked_fill_(~(self._excess < torch.inf), 1)
        self._updates += 1 - self.stopped
        self._step.copy_(self._updates.minimum(self._updates % _LAP + _LAP))
        self._rule(self._controls)
        self.average.lerp_(self.weights, (10 / (9 + self._step)).clamp(_SLOWEST_AVERAGE, 1))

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
        """On the CPU."""
        return {
            "weights": self.weights.to("cpu", copy=True),
            "average": self.average.to("cpu", copy=True),
            "steps": self.steps,
            **self._rule.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.weights.copy_(state["weights"])
        self.average.copy_(state["average"])
        self.steps = state["steps"]
        self._updates.fill_(self.steps)
        self._rule.restore(state)

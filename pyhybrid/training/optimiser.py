"""AdamW with gradient clipping and a running average of the weights."""

import contextlib
import copy
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from pyhybrid.config import TrainingConfig

_SLOWEST_AVERAGE = 0.005  # the least share that a step has in the average


class Optimiser:
    """Makes the model's parameters views of one vector, so that a step is a few calls in all."""

    def __init__(self, model: nn.Module, config: TrainingConfig) -> None:
        self.parameters = [weight for weight in model.parameters() if weight.requires_grad]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.weights, self.parameters)
        self.average = self.weights.clone()
        self.steps, self.learning_rate = 0, 0.0
        self.gradient_clip = config.gradient_clip
        self.adam = torch.optim.AdamW([self.weights], weight_decay=config.weight_decay, fused=True)

    def step(self, learning_rate: float) -> bool:
        """Use and clear the gradients. Returns False, changing nothing, if they are not finite."""
        gradients = []
        for parameter in self.parameters:
            assert parameter.grad is not None
            gradients.append(parameter.grad.reshape(-1))
            parameter.grad = None
        gradient = torch.cat(gradients)
        norm = float(gradient.norm())
        if not math.isfinite(norm):
            return False
        self.weights.grad = gradient.mul_(self.gradient_clip / max(norm, self.gradient_clip))
        self.learning_rate = self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        self.steps += 1
        self.average.lerp_(self.weights, max(_SLOWEST_AVERAGE, 10 / (9 + self.steps)))
        return True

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
        parts = {"weights": self.weights.detach(), "average": self.average, "steps": self.steps}
        return copy.deepcopy(parts | {"adam": self.adam.state_dict()})

    def restore(self, state: dict[str, Any]) -> None:
        self.weights.copy_(state["weights"])
        self.average.copy_(state["average"])
        self.steps = state["steps"]
        self.adam.load_state_dict(copy.deepcopy(state["adam"]))

"""Many calls of a model on a few graphs each, as in a simulation or a loop over molecules."""

import threading
from collections.abc import Callable, Collection

import numpy as np
import torch
from torch import Tensor

from pyhybrid.data import Batch
from pyhybrid.nn import Model
from pyhybrid.replay.padding import Packed
from pyhybrid.replay.tapes import Tapes

_LARGEST_CALL = 100_000  # Without training's backward pass, there is less of Python to spare.
_MOST_LAYOUTS = 1024  # Further ones are evaluated plainly, so that memory stays bounded.


class Replayed:
    """Gives `function(batch)` as arrays. Its results are float64, with a row per graph or, for the
    names `of_atoms`, per atom. Hooks and plain attributes of the model must not change.
    """

    def __init__(
        self, function: Callable[[Batch], Batch], model: Model, of_atoms: Collection[str]
    ) -> None:
        self._function, self._model, self._of_atoms = function, model, of_atoms
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._tapes, self._recorded_in = Tapes(self._model, _LARGEST_CALL), self._conditions()
        # By layout, all results in one tensor, and the shape of each.
        self._results: dict[object, tuple[Tensor, dict[str, torch.Size]]] = {}

    def _conditions(self) -> tuple[int, bool, bool]:
        """What a recording takes for granted. Converted or assigned weights lie elsewhere."""
        weights = self._model.node_embedding.weight.data_ptr()
        return weights, self._model.training, torch.is_autocast_enabled("cpu")

    def __reduce__(self) -> tuple[object, ...]:
        """A copy makes its own recordings."""
        return type(self), (self._function, self._model, self._of_atoms)

    @torch.inference_mode(False)
    @torch.no_grad()
    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        staged = self._tapes.stage(self._model.inputs.encoded(batch))
        if not isinstance(staged, Packed):
            return {name: values.numpy() for name, values in self._function(staged).items()}
        with self._lock:
            if self._conditions() != self._recorded_in:
                self._forget()
            results = self._padded_results(staged)
        graphs, atoms = len(batch["ptr"]) - 1, len(batch["numbers"])
        return {
            name: x[: atoms if name in self._of_atoms else graphs] for name, x in results.items()
        }

    def _padded_results(self, packed: Packed) -> dict[str, np.ndarray]:
        if known := self._results.get(packed.layout):
            flat, shapes = known
            self._tapes.run_on(packed, lambda batch: _join(self._function(batch), flat), flat)
        else:
            first = self._function(packed.views())
            flat, shapes = _join(first), {name: x.shape for name, x in first.items()}
            if len(self._results) < _MOST_LAYOUTS:
                self._results[packed.layout] = flat, shapes
        values, results = flat.numpy().copy(), {}
        for name, shape in shapes.items():
            results[name], values = values[: shape.numel()].reshape(shape), values[shape.numel() :]
        return results


def _join(results: Batch, out: Tensor | None = None) -> Tensor:
    return torch.cat([values.flatten() for values in results.values()], out=out)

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


class Replayed:
    """Gives `function(batch)` as arrays. Its results are float64, with a row per graph or, for the
    names `of_atoms`, per atom. Of the model, only the values of the weights may change.
    """

    def __init__(
        self, function: Callable[[Batch], Batch], model: Model, of_atoms: Collection[str]
    ) -> None:
        self._function, self._model, self._of_atoms = function, model, of_atoms
        self._tapes, self._lock = Tapes(model, _LARGEST_CALL), threading.Lock()
        # By layout, all results in one tensor, and the shape of each.
        self._results: dict[object, tuple[Tensor, dict[str, torch.Size]]] = {}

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
            results = self._padded_results(staged)
        graphs, atoms = len(batch["ptr"]) - 1, len(batch["numbers"])
        return {
            name: x[: atoms if name in self._of_atoms else graphs] for name, x in results.items()
        }

    def _padded_results(self, packed: Packed) -> dict[str, np.ndarray]:
        if packed.layout not in self._results:
            first = self._function(packed.views())
            flat = torch.cat([values.flatten() for values in first.values()])
            self._results[packed.layout] = flat, {name: x.shape for name, x in first.items()}
        else:
            flat = self._results[packed.layout][0]
            self._tapes.run_on(
                packed,
                lambda batch: torch.cat(
                    [x.flatten() for x in self._function(batch).values()], out=flat
                ),
                flat,
            )
        values, results = flat.numpy().copy(), {}
        for name, shape in self._results[packed.layout][1].items():
            results[name], values = values[: shape.numel()].reshape(shape), values[shape.numel() :]
        return results

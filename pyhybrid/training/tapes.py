"""Small steps on a CPU. Python and autograd would take much of their time, so they are replayed."""

import collections
from collections.abc import Callable

import torch
from torch import Tensor

from pyhybrid.data import Batch
from pyhybrid.ops.tape import record
from pyhybrid.training.padding import FINE, Landing, Packed, pack

# In nodes times channels, an edge being an eighth of a node. Past it, padding costs what is saved.
_LARGEST_STEP = 500_000
_USES_BEFORE_RECORDING = 3  # A recording takes as long as a few replays save.
_MOST_TAPES = 256


class Tapes:
    """A replay gives the very numbers of a plain step on the same padded batch."""

    def __init__(self, width: int, two_way: bool) -> None:
        self.width, self.two_way = width, two_way
        self._landing = Landing(torch.device("cpu"))
        self._tapes: dict[object, Callable[[], None] | None] = {}
        self._uses = collections.Counter[object]()
        self._room, self._tried = _MOST_TAPES, False

    def stage(self, batch: Batch) -> Batch | Packed:
        size = (len(batch["numbers"]) + batch["edge_index"].size(1) // 8) * self.width
        return pack(batch, self.two_way, FINE) if size <= _LARGEST_STEP else batch

    def run_on(self, staged: Batch | Packed, work: Callable[[Batch], None], result: Tensor) -> None:
        """`work` fills `result`, and changes nothing else that it reads."""
        if not isinstance(staged, Packed):
            return work(staged)
        inputs = self._landing.receive(staged)
        if self._tried or not (tape := self._tapes.get(staged.layout)):
            return self._run(staged.layout, lambda: work(inputs.views()))
        # Recording leans on torch's internals, so the first replay, on a new batch, is checked.
        with torch.random.fork_rng([]):
            tape()
        replayed, self._tried = result.clone(), True
        work(inputs.views())
        if not torch.equal(replayed, result):
            self._tapes, self._room = {}, 0

    def run(self, key: object, work: Callable[[], None]) -> None:
        """`work` must call the same operators on the same memory whenever the key is the same."""
        return self._run(key, work) if self._tried else work()

    def _run(self, key: object, work: Callable[[], None]) -> None:
        if tape := self._tapes.get(key):
            return tape()
        self._uses[key] += 1
        if self._uses[key] != _USES_BEFORE_RECORDING or not self._room:
            return work()
        self._tapes[key] = record(work)
        self._room = self._room - 1 if self._tapes[key] else 0

"""Small batches on a CPU, where Python and autograd would take much of the time."""

import collections
import contextlib
from collections.abc import Callable

import torch
from torch import Tensor

from pyhybrid.data import Batch
from pyhybrid.nn import Model
from pyhybrid.ops.tape import Tape, record
from pyhybrid.replay.padding import FINE, Landing, Packed, pack

_USES_BEFORE_RECORDING = 3  # A recording takes as long as a few replays save.
_MOST_OPERATORS = 100_000  # on all tapes together


class Tapes:
    """A replay gives the very numbers of the plain work on the same padded batch."""

    def __init__(self, model: Model, largest: int) -> None:
        """Past `largest`, padding would cost what replaying saves. That size is in nodes times
        channels, with an edge as an eighth of a node."""
        self._most_rows = largest // model.config.hidden
        self._two_way = model.edge_embedding.two_way
        self._landing = Landing(torch.device("cpu"))
        self._tapes: dict[object, Tape] = {}
        self._uses = collections.Counter[object]()
        self._room, self._tried = _MOST_OPERATORS, False

    def stage(self, batch: Batch) -> Batch | Packed:
        rows = batch["numbers"].size(0) + batch["edge_index"].size(1) // 8
        return pack(batch, self._two_way, FINE) if rows <= self._most_rows else batch

    def run_on(self, packed: Packed, work: Callable[[Batch], object], result: Tensor) -> None:
        """`work` fills `result`, and changes nothing else that it reads."""
        inputs = self._landing.receive(packed)
        if self._tried or not (tape := self._tapes.get(packed.layout)):
            return self._run(packed.layout, lambda: work(inputs.views()))
        # Recording leans on torch's internals, so the first replay, on a new batch, is checked.
        replayed, self._tried = None, True
        with torch.random.fork_rng([]), contextlib.suppress(RuntimeError):
            tape.replay()
            replayed = result.clone()
        work(inputs.views())
        if replayed is None or not torch.equal(replayed, result):
            self._tapes, self._room = {}, 0

    def run(self, key: object, work: Callable[[], None]) -> None:
        """`work` must call the same operators on the same memory whenever the key is the same."""
        return self._run(key, work) if self._tried else work()

    def _run(self, key: object, work: Callable[[], object]) -> None:
        if tape := self._tapes.get(key):
            return tape.replay()
        self._uses[key] += 1
        if self._uses[key] != _USES_BEFORE_RECORDING or self._room <= 0:
            work()
        elif tape := record(work):
            self._tapes[key], self._room = tape, self._room - tape.length
        else:
            self._room = 0

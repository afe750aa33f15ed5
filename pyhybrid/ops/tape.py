"""Records the operators that some work calls on the CPU; `csrc/torch/tape.cpp` replays them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import pyhybrid.ops.library  # noqa: F401

_READS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Tape(NamedTuple):
    replay: Callable[[], None]
    length: int  # in operators, which its memory grows with


class _Recording(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.tape, self.length, self.repeatable = torch.classes.pyhybrid.Tape(), 0, True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # spares a second of imports

    def __torch_dispatch__(
        self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        reads = not _READS_VALUES.isdisjoint(operator.tags) and "output_size" not in keywords
        # `torch.tensor` fills its result without an operator, and then passes it through this one.
        if reads or operator is torch.ops.aten.lift_fresh.default:
            self.repeatable = False
        self.length += not operator.is_view
        self.tape.record_next()
        return operator(*arguments, **keywords)


def record(work: Callable[[], object]) -> Tape | None:
    """Does the work, and returns what does it again on the same memory, but much sooner.

    The work must leave its results in tensors that it did not make, and must not read values with
    `tolist` or `numpy`. If it calls `item` or `torch.tensor`, or values decide a shape, None is
    returned. Inference mode would hide some such operators within others.
    """
    recording = _Recording()
    try:
        with recording:
            work()
    finally:
        plain = recording.tape.finish()
    return Tape(recording.tape.replay, recording.length) if plain and recording.repeatable else None

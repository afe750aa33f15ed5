"""Times rivals side by side, and prints their ratios."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from threadpoolctl import threadpool_limits

from pyhybrid.tuning.memory import PeakMemory


@dataclass(frozen=True)
class Comparison:
    """One printed line. `unit` is "s" for seconds or "B" for bytes."""

    work: str
    baseline_name: str
    baseline: float
    ours: float
    target: float
    unit: str = "s"

    def __str__(self) -> str:
        scale, unit = (1e3, "ms") if self.unit == "s" else (1e-6, "MB")
        ratio = self.baseline / self.ours
        cells = (
            self.work,
            self.baseline_name,
            f"{self.baseline * scale:.4g} {unit}",
            f"{self.ours * scale:.4g} {unit}",
            f"{ratio:.1f}x",
            f"{self.target:g}x" + ("" if ratio >= self.target else " (missed)"),
        )
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Baseline | Baseline's | Ours | Ratio | Target |\n|---|---|---|---|---|---|"


def time_in_turns(rivals: dict[str, Callable[[], object]], rounds: int = 9) -> dict[str, float]:
    """Median seconds per call. Rivals take turns, so that the machine's drift meets all alike."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for round_number in range(rounds + 1):
        for name, call in rivals.items():
            start = time.perf_counter()
            call()
            if round_number > 0:  # the first round warms up
                samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def finished(call: Callable[[], object], repeats: int = 1) -> Callable[[], None]:
    """Each timing ends on an idle GPU, so the next starts on one."""

    def call_and_wait() -> None:
        for _ in range(repeats):
            call()
        torch.cuda.synchronize()

    return call_and_wait


@contextlib.contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    with threadpool_limits(count):
        yield
    torch.set_num_threads(before)


def peak_memory(call: Callable[[], object]) -> float:
    """The most bytes that a call adds to the process's resident memory."""

    peak = PeakMemory()
    call()
    return peak.added()

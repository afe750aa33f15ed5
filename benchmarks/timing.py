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
    """One printed line. Times are in seconds, and peaks of memory in bytes."""

    work: str
    baseline_name: str
    baseline: float
    ours: float
    target: float
    baseline_memory: float | None = None
    our_memory: float | None = None
    interface: str = "Python"
    in_bytes: bool = False  # whether what is compared is memory, not time

    @property
    def ratio(self) -> float:
        return self.baseline / self.ours

    def __str__(self) -> str:
        figures = self.baseline, self.ours
        cells = (
            self.work,
            self.interface,
            self.baseline_name,
            *(f"{_megabytes(x)} MB" if self.in_bytes else _duration(x) for x in figures),
            f"{self.ratio:.{2 if 0 < self.target - self.ratio < 0.05 else 1}f}x",
            f"{self.target:g}x" + ("" if self.ratio >= self.target else " (missed)"),
            " / ".join(_megabytes(peak) for peak in (self.baseline_memory, self.our_memory)),
        )
        return f"| {' | '.join(cells)} |"


HEADER = (
    "| Work | From | Baseline | Baseline's | Ours | Ratio | Target | MB, baseline's / ours |\n"
    "|---|---|---|---|---|---|---|---|"
)


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def _megabytes(peak: float | None) -> str:
    return "-" if peak is None else f"{max(peak, 0) / 1e6:,.0f}"


def against_the_best(
    work: str, rivals: dict[str, Callable[[], object]], target: float, rounds: int = 9
) -> Comparison:
    """The rival called "ours" against the fastest of the others, with the memory of both."""
    seconds = time_in_turns(rivals, rounds)
    ours = seconds.pop("ours")
    best = min(seconds, key=seconds.__getitem__)
    peaks = peak_memory(rivals[best]), peak_memory(rivals["ours"])
    return Comparison(work, best, seconds[best], ours, target, *peaks)


def time_in_turns(rivals: dict[str, Callable[[], object]], rounds: int = 9) -> dict[str, float]:
    """Median seconds per call. Rivals take turns, so that the machine's drift meets all alike.

    Quick ones get more rounds, until two seconds have passed.
    """
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for call in rivals.values():
        call()  # warms up
    enough = time.perf_counter() + 2
    while (rounds := rounds - 1) >= 0 or time.perf_counter() < enough:
        for name, call in rivals.items():
            start = time.perf_counter()
            call()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def finished(call: Callable[[], object], repeats: int = 1) -> Callable[[], None]:
    """Each timing ends on an idle GPU, so the next starts on one."""

    def call_and_wait() -> None:
        for _ in range(repeats):
            call()
        torch.cuda.synchronize()

    return call_and_wait


def cores(count: int) -> str:
    return "one core" if count == 1 else "two cores"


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

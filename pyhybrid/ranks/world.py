"""What ranks do together. Every rank must make the same calls, in the same order."""

import contextlib
import os
import socket
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from pyhybrid.errors import InputError, Paused

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")

_SECONDS_TO_FAIL_TOGETHER = 3
_SHARED = (InputError, OSError, Paused)


class World:
    """One process, which needs no MPI. Subclasses connect several."""

    comm: Any = None  # The mpi4py communicator, where MPI connects the ranks.

    def __init__(self, rank: int = 0, size: int = 1) -> None:
        self.rank, self.size, self.first = rank, size, rank == 0
        places = self.gather((socket.gethostname(), _cores()))
        host, cores = places[rank]
        self.hosts = [name for name, _ in places]
        self.local_rank, self.local_size = self.hosts[:rank].count(host), self.hosts.count(host)
        rivals = sum(name == host and bool(cores & others) for name, others in places)
        self.cores = max(1, len(cores) // rivals)  # Its share of those that it may run on.
        self.all_failed = False
        self._last_error: BaseException | None = None

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return [value]

    def broadcast(self, value: T) -> T:
        """The first rank's value."""
        return value

    def exchange(self, values: list[T]) -> list[T]:
        """From a value for each rank, to the value from each rank."""
        return values

    def add(self, values: "np.ndarray") -> "np.ndarray":
        """Sum a contiguous array over the ranks, in place."""
        return values

    def collect(self, value: T) -> list[T]:
        """Every rank's value on the first rank, and nothing on the others."""
        received = self.exchange([[value], *[[]] * (self.size - 1)])
        return [value for values in received for value in values]

    def on_first(self, work: Callable[[], T]) -> T:
        """Do `work` on the first rank; all get its result, or its error if the user can mend it."""
        return _settle(self.broadcast(_attempt(work) if self.first else None))

    def on_all(self, work: Callable[[], T]) -> list[T]:
        """Do `work` on every rank; all get all results, or the first such error."""
        return [_settle(outcome) for outcome in self.gather(_attempt(work))]

    def share_cores(self) -> None:
        """Keep torch to this rank's share, unless the user has set a number of threads."""
        import torch

        if self.size > 1 and "OMP_NUM_THREADS" not in os.environ:
            torch.set_num_threads(self.cores)

    @contextlib.contextmanager
    def stop_together(self) -> Iterator[None]:
        """If an error strikes only some ranks, end the whole job as this process exits."""
        try:
            yield
        except BaseException as error:
            if error is not self._last_error:
                self._last_error, self.all_failed = error, self._meet_after_failure()
            raise

    def _meet_after_failure(self) -> bool:
        """Whether the other ranks failed too."""
        return True


def soon(arrived: Callable[[], bool]) -> bool:
    """Waits a little for the other ranks."""
    deadline = time.monotonic() + _SECONDS_TO_FAIL_TOGETHER
    while not (done := arrived()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return done


def _attempt(work: Callable[[], T]) -> T | BaseException:
    try:
        return work()
    except _SHARED as error:
        return error


def _settle(outcome: Any) -> Any:
    if isinstance(outcome, _SHARED):
        raise outcome
    return outcome


def _cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))

"""The processes of one run: just this one, or the ranks that `mpirun` or `srun` started."""

import contextlib
import functools
import os
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pyhybrid.errors import InputError

T = TypeVar("T")

_RANK_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_LOCAL_RANK_COUNTS = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")
# Else MPI's transports listen on every interface, even when all ranks share a host.
_LOOPBACK_ONLY = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}
_SECONDS_TO_FAIL_TOGETHER = 3


class World:
    """`comm` is an mpi4py communicator, or None for one process, which needs no MPI."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1
        self.first = self.rank == 0
        # Of its own, so that a failing rank's barrier cannot meet another rank's broadcast.
        self.failures = comm and comm.Dup()
        self.all_failed = False
        self._last_error: BaseException | None = None

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return self.comm.allgather(value) if self.comm else [value]

    def on_first(self, work: Callable[[], T]) -> T:
        """Do `work` on the first rank; all get its result, or its error if the user can mend it."""
        if not self.comm:
            return work()
        outcome: Any = None
        try:
            outcome = work() if self.first else None
        except (InputError, OSError) as error:
            outcome = error
        outcome = self.comm.bcast(outcome)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    @contextlib.contextmanager
    def stop_together(self) -> Iterator[None]:
        """If an error strikes only some ranks, end the whole job as this process exits."""
        try:
            yield
        except BaseException as error:
            if self.comm and error is not self._last_error:
                from mpi4py.run import set_abort_status

                self._last_error, self.all_failed = error, self._others_arrive()
                set_abort_status(0 if self.all_failed else 1)
            raise

    def _others_arrive(self) -> bool:
        barrier, deadline = self.failures.Ibarrier(), time.monotonic() + _SECONDS_TO_FAIL_TOGETHER
        while not (arrived := barrier.Test()) and time.monotonic() < deadline:
            time.sleep(0.01)
        return arrived

    def own_cores(self) -> int:
        """This rank's share of the cores that it may run on."""
        place = socket.gethostname(), _cores()
        return max(1, len(place[1]) // self.gather(place).count(place))


def _cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


@functools.cache
def current_world() -> World:
    launched = next((int(os.environ[name]) for name in _RANK_COUNTS if name in os.environ), 1)
    if launched == 1:
        return World()
    if any(os.environ.get(name) == str(launched) for name in _LOCAL_RANK_COUNTS):
        os.environ.update({**_LOOPBACK_ONLY, **os.environ})
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(
            f"started as {launched} ranks, but mpi4py finds no MPI library; "
            "load the cluster's MPI module, or install pyhybrid's `mpi` extra"
        ) from None
    if MPI.COMM_WORLD.size != launched:
        raise InputError(
            f"started as {launched} ranks, but MPI sees {MPI.COMM_WORLD.size}: the launcher is "
            f"from another MPI than mpi4py's, which is {MPI.get_vendor()[0]}"
        )
    return World(MPI.COMM_WORLD)

"""Ranks that MPI connects."""

from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py.run import set_abort_status
from mpi4py.util.pkl5 import Intracomm

from pyhybrid.ranks.world import T, World, soon


class MpiWorld(World):
    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self._large = Intracomm(comm)  # Sends arrays without a copy, and beyond 2 GB.
        # Of its own, so that a failing rank's barrier cannot meet another rank's broadcast.
        self._failures = comm.Dup()
        super().__init__(comm.rank, comm.size)

    def gather(self, value: T) -> list[T]:
        return self.comm.allgather(value)

    def broadcast(self, value: T) -> T:
        return self._large.bcast(value)

    def exchange(self, values: list[T]) -> list[T]:
        return self._large.alltoall(values)

    def add(self, values: np.ndarray) -> np.ndarray:
        self.comm.Allreduce(MPI.IN_PLACE, values)
        return values

    def _meet_after_failure(self) -> bool:
        arrived = soon(self._failures.Ibarrier().Test)
        set_abort_status(0 if arrived else 1)
        return arrived

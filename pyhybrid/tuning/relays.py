"""Under MPI, each other rank is a worker of the first: it passes jobs on to its own child."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from pyhybrid.ranks import World
from pyhybrid.tuning.workers import POLL_SECONDS, Job, Worker


class Rank:
    def __init__(self, comm: Any, rank: int) -> None:
        self.comm, self.rank = comm, rank

    def send(self, job: Job | None) -> None:
        self.comm.send(job, self.rank)

    def poll(self) -> Any:
        return self.comm.recv(source=self.rank) if self.comm.iprobe(self.rank) else None


@contextlib.contextmanager
def other_ranks(world: World) -> Iterator[list[Worker]]:
    """On the first rank: the others, which `relay` until this ends."""
    ranks = [Rank(world.comm, rank) for rank in range(1, world.size)]
    try:
        yield [*ranks]
    finally:
        for rank in ranks:
            rank.send(None)


def relay(world: World, child: Worker) -> None:
    """Pass the first rank's jobs to the child, and its replies back."""
    busy, sending = False, None
    while True:
        if world.comm.iprobe(0):
            if (job := world.comm.recv(source=0)) is None:
                return
            child.send(job)
            busy = True
        elif busy and (reply := child.poll()):
            # Without waiting, since a first rank that has failed would never receive it.
            busy, sending = False, world.comm.isend(reply, 0)
        else:
            sending = None if sending is None or sending.Test() else sending
            time.sleep(POLL_SECONDS)

"""Worker processes, for work that holds Python's lock, as RDKit's does."""

import collections
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import torch

from pyhybrid.ranks.pausing import SIGNALS

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 32  # One reader keeps no more than that busy.

_work: Callable[[Any], Any]


def map_on_cores(work: Callable[[T], R], jobs: Iterator[T], cores: int) -> Iterator[R]:
    """The results in order, with few jobs in memory. It uses no more cores than torch may."""
    first = list(itertools.islice(jobs, min(cores, torch.get_num_threads(), _MOST_WORKERS)))
    workers, jobs = len(first), itertools.chain(iter(first), jobs)
    del first
    if workers < 2 or multiprocessing.current_process().daemon:
        yield from map(work, jobs)
        return
    # Forked, they start at once, share torch's memory, and do not run the user's script again.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
    pending: collections.deque[Future[R]] = collections.deque()
    try:
        for job in jobs:
            pending.append(pool.submit(_run, job))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except BrokenProcessPool:
        raise OSError(
            "a worker process died; if memory ran out, OMP_NUM_THREADS limits their number"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    torch.set_num_threads(1)  # The parent's OpenMP threads do not survive a fork.
    for number in (*SIGNALS, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(job: Any) -> Any:
    return _work(job)

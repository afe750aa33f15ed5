"""Keeps the workers busy."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyhybrid.errors import Paused
from pyhybrid.log import log
from pyhybrid.tuning.workbench import Workbench
from pyhybrid.tuning.workers import POLL_SECONDS, Job, Worker


class Task(NamedTuple):
    function: str  # In `jobs`.
    arguments: tuple[Any, ...]
    done: Callable[[Any, str], None]  # Gets the result, or None and the cause of the failure.


class Pool:
    def __init__(self, workers: Sequence[Worker], bench: Workbench, deadline: float) -> None:
        self.workers, self.bench, self.deadline = workers, bench, deadline

    def run(
        self, next_task: Callable[[], Task | None], meanwhile: Callable[[], object] | None = None
    ) -> None:
        """Until none is running and there is no next one. `meanwhile` fills the first wait."""
        running: dict[Worker, Task] = {}
        while True:
            for worker in self.workers:
                if worker not in running:
                    if (task := next_task()) is None:
                        break
                    worker.send(Job(self.bench.store, self.bench.targets, *task[:2]))
                    running[worker] = task
            if not running:
                return
            if meanwhile:
                meanwhile()
                meanwhile = None
            while not (replies := {w: reply for w in running if (reply := w.poll())}):
                if time.monotonic() > self.deadline:
                    log.info("Paused after training.minutes; continue with --resume")
                    raise Paused
                time.sleep(POLL_SECONDS)
            for worker, reply in replies.items():
                running.pop(worker).done(*reply)

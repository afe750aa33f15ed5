"""Workers as the search sees them, and the child processes that a rank starts for them.

Training always happens in a child, so that a crash costs one trial and no rank.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pyhybrid.errors import InputError
from pyhybrid.ranks import World
from pyhybrid.tuning.plan import Plan

POLL_SECONDS = 0.01  # MPI's own waiting would keep a core busy
_FEWEST_ROUNDS = 4
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
# A child is no rank, and must not take itself for one.
_LAUNCHERS = ("OMPI_", "PMI_", "PMIX_", "MPI_LOCAL", "SLURM_")


class Job(NamedTuple):
    """A call of a function in `jobs`, on the data of a store."""

    store: Path
    targets: Any
    function: str
    arguments: tuple[Any, ...]


Reply = tuple[Any, str]  # The result, or the cause of a failure.


class Worker(Protocol):
    def send(self, job: Job) -> None: ...

    def poll(self) -> Reply | None: ...


class Child:
    def __init__(self, slot: int, threads: int, device: str) -> None:
        self.slot, self.threads, self.device = slot, threads, device
        self._start()

    def _start(self) -> None:
        environment = {k: v for k, v in os.environ.items() if not k.startswith(_LAUNCHERS)} | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "OMP_NUM_THREADS": str(self.threads),
        }
        self.connection, theirs = Pipe()
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = map(str, (theirs.fileno(), self.slot, self.threads, self.device))
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "pyhybrid.tuning.worker", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self.errors,
                env=environment,
                pass_fds=[theirs.fileno()],
            )

    def send(self, job: Job) -> None:
        if self.process.poll() is not None:
            self.close()
            self._start()
        with contextlib.suppress(ConnectionError):  # `poll` will tell
            self.connection.send(job)

    def poll(self) -> Reply | None:
        try:
            reply = self.connection.recv() if self.connection.poll() else None
        except (EOFError, OSError):
            return None, self._cause_of_death()
        if reply and reply[1]:  # A failure may leave a process unfit, as one on a GPU does.
            self.process.kill()
            self.process.wait()
        return reply

    def _cause_of_death(self) -> str:
        status = self.process.wait()
        if status == -signal.SIGKILL:
            return "the process was killed, most likely for lack of memory"
        self.errors.seek(0)
        last_words = self.errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"the process crashed ({how}) {last_words}".strip()

    def close(self) -> None:
        with self.process, self.connection, self.errors:
            self.process.kill()


@contextlib.contextmanager
def start_children(world: World, plan: Plan) -> Iterator[list[Child]]:
    """One for each rank, or without MPI several."""
    if world.size > 1 and not world.comm:
        raise InputError("trials spread over ranks under mpirun or srun, but not under torchrun")
    asked = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(asked) if asked.isdigit() else 0
    slots, device = [world.local_rank], plan.config.training.device
    if world.size == 1:
        gpus = 0 if device == "cpu" else _gpu_count()
        # With all trials running at once, none could be pruned, or chosen in the light of others.
        useful = len(plan.schemes) * max(2, plan.search.trials // _FEWEST_ROUNDS)
        available = gpus or max(1, world.cores // max(threads, 1))
        slots = list(range(plan.search.workers or min(available, useful)))
    each = threads or max(1, world.cores // len(slots))
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Child(s, each, device))) for s in slots]


def _gpu_count() -> int:
    """Of those that can be used."""
    if not any(Path(driver).exists() for driver in _GPU_DRIVERS):
        return 0  # spares the import, which the children can then do at the same time
    import torch

    from pyhybrid.devices import why_no_gpu

    return 0 if why_no_gpu() else torch.cuda.device_count()

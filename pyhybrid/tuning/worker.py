"""The process that trains: `python -m pyhybrid.tuning.worker DESCRIPTOR SLOT THREADS DEVICE`.

It serves one job after another, so imports and data are paid for once. It ends with its parent.
"""

import contextlib
import os
import signal
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from pyhybrid.errors import InputError
from pyhybrid.ranks import World
from pyhybrid.ranks.pausing import SIGNALS


def serve(connection: Connection, slot: int, threads: int, device: str) -> None:
    import torch

    from pyhybrid.devices import takes_gpu
    from pyhybrid.tuning import jobs
    from pyhybrid.tuning.workbench import Workbench

    torch.set_num_threads(threads)
    if takes_gpu(device, World()):
        torch.cuda.set_device(slot % torch.cuda.device_count())
    bench = None
    while True:
        job = connection.recv()
        if bench is None:
            bench = Workbench(job.store, job.targets)
        try:
            reply = getattr(jobs, job.function)(bench, *job.arguments), ""
        except Exception as error:
            described = traceback.format_exception_only(error)[0]
            cause = str(error) if isinstance(error, InputError) else described
            reply = None, cause.strip().partition("\n")[0]
        connection.send(reply)


def _end_with_parent() -> None:
    os.read(0, 1)  # the parent never writes, so this returns when it closes the pipe or dies
    os._exit(0)


def main() -> None:
    descriptor, slot, threads = map(int, sys.argv[1:4])
    for number in (signal.SIGINT, *SIGNALS):  # else a pause would be recorded as a failed trial
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(OSError):  # when memory runs out, Linux is to kill this process first
        Path("/proc/self/oom_score_adj").write_text("1000")
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(descriptor), slot, threads, device=sys.argv[4])


if __name__ == "__main__":
    main()

"""`pyhybrid train` as one rank of a test's job, on a set that is too large to hold.

It writes where it ran and listened to FOLDER/rank-N.json. The last rank sends itself SIGTERM at
step PAUSE_AT, or fails at step FAIL_AT.
"""

import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
import torch

from pyhybrid import train
from pyhybrid.training.trainer import Trainer
from tests.commands.streamed import shrink


def listening():
    return {c.laddr for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN}


INHERITED = listening()  # MPICH's mpirun passes on its own control socket.


def step(trainer, *arguments, step=Trainer.step):
    world, steps = trainer.world, str(trainer.optimiser.steps)
    if not (report := Path(os.environ["FOLDER"], f"rank-{world.rank}.json")).exists():
        facts = {
            "local": [world.local_rank, world.local_size],
            "threads": torch.get_num_threads(),
            "listens": [address.ip for address in listening() - INHERITED],
            "mpi": "mpi4py.MPI" in sys.modules,
        }
        report.write_text(json.dumps(facts))
    if world.rank == world.size - 1:
        assert steps != os.environ.get("FAIL_AT"), "this rank fails"
        if steps == os.environ.get("PAUSE_AT"):
            os.kill(os.getpid(), signal.SIGTERM)
    return step(trainer, *arguments)


if __name__ == "__main__":
    shrink(pytest.MonkeyPatch())
    Trainer.step = step
    sys.exit(train.main())

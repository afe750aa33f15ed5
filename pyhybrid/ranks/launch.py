"""Tells from the environment what started this process: `torchrun`, `mpirun`, `srun` or a user."""

import functools
import os

from pyhybrid.errors import InputError
from pyhybrid.ranks.world import World

_OF_TORCHRUN = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
# An `mpirun` in a Slurm job sees the step of its own daemons, so Slurm's count comes last.
_RANK_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_LOCAL_RANK_COUNTS = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE")
# Else MPI's transports listen on every interface, even when all ranks share a host.
_LOOPBACK_ONLY = {
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}


@functools.cache
def current_world() -> World:
    if all(name in os.environ for name in _OF_TORCHRUN) and os.environ["WORLD_SIZE"] != "1":
        from pyhybrid.ranks.gloo import GlooWorld

        return GlooWorld(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    launched = next((int(os.environ[name]) for name in _RANK_COUNTS if name in os.environ), 1)
    return World() if launched == 1 else _mpi_world(launched)


def _mpi_world(launched: int) -> World:
    if any(os.environ.get(name) == str(launched) for name in _LOCAL_RANK_COUNTS):
        os.environ.update({**_LOOPBACK_ONLY, **os.environ})
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        raise InputError(
            f"started as {launched} ranks, but mpi4py finds no MPI library; load the cluster's "
            "MPI module, install pyhybrid's `mpi` extra, or use torchrun, which needs none"
        ) from None
    if MPI.COMM_WORLD.size != launched:
        hint = "; `srun --mpi=list` shows what srun can speak" * ("SLURM_STEP_ID" in os.environ)
        raise InputError(
            f"started as {launched} ranks, but MPI sees {MPI.COMM_WORLD.size}: the launcher is "
            f"from another MPI than mpi4py's, which is {MPI.get_vendor()[0]}{hint}"
        )
    from pyhybrid.ranks.mpi import MpiWorld

    return MpiWorld(MPI.COMM_WORLD)

"""Torch's DistributedDataParallel over the ranks of a `World`."""

import atexit
import inspect
import os
import socket

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pyhybrid.training.world import World


def distribute(model: nn.Module, world: World) -> DistributedDataParallel:
    if not dist.is_initialized():
        _start_process_group(world)
    # Our buffers are constants. Torch 2.13 renamed the option that spares their exchange.
    options = inspect.signature(DistributedDataParallel).parameters
    name = "forward_sync_buffers" if "forward_sync_buffers" in options else "broadcast_buffers"
    distributed = DistributedDataParallel(model, **{name: False})  # type: ignore[arg-type]
    distributed.register_comm_hook(world, _average)
    return distributed


def _average(world: World, bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    """Through MPI, which uses shared memory and the cluster's fabric, where gloo has only TCP."""
    from mpi4py import MPI

    gradients = bucket.buffer()
    world.comm.Allreduce(MPI.IN_PLACE, gradients.numpy())
    done: torch.futures.Future[Tensor] = torch.futures.Future()
    done.set_result(gradients.div_(world.size))
    return done


def _start_process_group(world: World) -> None:
    """The first rank's address travels through MPI. On one host, only the loopback listens."""
    hosts = world.gather(socket.gethostname())
    one_host = len(set(hosts)) == 1
    if one_host:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # the loopback
    listener = socket.create_server(("127.0.0.1" if one_host else "", 0)) if world.first else None
    store = dist.TCPStore(
        "127.0.0.1" if one_host else hosts[0],
        world.comm.bcast(listener and listener.getsockname()[1]),
        world.size,
        is_master=world.first,
        master_listen_fd=listener.detach() if listener else None,
    )
    dist.init_process_group("gloo", store=store, rank=world.rank, world_size=world.size)
    atexit.register(dist.destroy_process_group)

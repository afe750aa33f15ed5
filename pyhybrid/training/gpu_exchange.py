"""The sum of the ranks' gradients on GPUs. On CPUs, `World.add` takes it."""

import functools
import os
import socket

import torch
import torch.distributed as dist
from torch import Tensor

from pyhybrid.ranks import World
from pyhybrid.ranks.gloo import LOOPBACK, host_store, start_process_group


class GpuExchange:
    """One NCCL or RCCL all-reduce of the whole gradient, between two recordings of a step.

    DistributedDataParallel's hooks would have to be recorded, and so by all ranks at once, but
    each rank meets new sizes of batch at its own times.
    """

    def __init__(self, world: World, device: torch.device) -> None:
        self.world = world
        gpus = world.gather(
            (socket.gethostname(), str(torch.cuda.get_device_properties(device).uuid))
        )
        # NCCL refuses ranks that share a GPU.
        self.group = _gpu_group(world) if len(set(gpus)) == world.size else None

    def add(self, values: Tensor) -> None:
        if self.group:
            dist.all_reduce(values, group=self.group)
        else:
            values.copy_(torch.from_numpy(self.world.add(values.cpu().numpy())))


@functools.cache
def _gpu_group(world: World) -> dist.ProcessGroup:
    _connect(world)
    if world.local_size == world.size:
        os.environ.setdefault("NCCL_SOCKET_IFNAME", socket.if_indextoname(1))  # the loopback
    return dist.new_group(backend="nccl")


def _connect(world: World) -> None:
    if not dist.is_initialized():
        one_host = world.local_size == world.size
        address = LOOPBACK if one_host else world.hosts[0]
        store = host_store(address, 0, world.rank, world.size, world.broadcast)
        start_process_group(store, world.rank, world.size, one_host)

"""Torch's DistributedDataParallel over the ranks of a `World`."""

import inspect

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pyhybrid.ranks import World
from pyhybrid.ranks.gloo import LOOPBACK, host_store, start_process_group


def distribute(model: nn.Module, world: World) -> DistributedDataParallel:
    if not dist.is_initialized():
        one_host = world.local_size == world.size
        address = LOOPBACK if one_host else world.hosts[0]
        store = host_store(address, 0, world.rank, world.size, world.broadcast)
        start_process_group(store, world.rank, world.size, one_host)
    # Our buffers are constants. Torch 2.13 renamed the option that spares their exchange.
    options = inspect.signature(DistributedDataParallel).parameters
    name = "forward_sync_buffers" if "forward_sync_buffers" in options else "broadcast_buffers"
    distributed = DistributedDataParallel(model, **{name: False})  # type: ignore[arg-type]
    distributed.register_comm_hook(world, _average)
    return distributed


def _average(world: World, bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    """Through the world: MPI uses shared memory and the cluster's fabric, and gloo only TCP."""
    gradients = bucket.buffer()
    world.add(gradients.numpy())
    done: torch.futures.Future[Tensor] = torch.futures.Future()
    done.set_result(gradients.div_(world.size))
    return done

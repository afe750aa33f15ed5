"""Torch's process group, and the ranks that it connects where there is no MPI."""

import atexit
import datetime
import os
import pickle
import socket
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from pyhybrid.ranks.world import T, World, soon

LOOPBACK = "127.0.0.1"
_PATIENCE = datetime.timedelta(days=1)  # Ranks wait for each other's share of `prepare`.


def host_store(
    address: str, port: int, rank: int, size: int, share_port: Callable[[int], int] = int
) -> dist.Store:
    """Where the ranks meet: on the first, which listens on the loopback only if that is `address`.

    For port 0 it takes a free one, and `share_port` tells the others.
    """
    if rank:
        return dist.TCPStore(address, share_port(port), size)
    listener = socket.create_server((address if address == LOOPBACK else "", port))
    port = share_port(listener.getsockname()[1])
    return dist.TCPStore(address, port, size, is_master=True, master_listen_fd=listener.detach())


def start_process_group(store: dist.Store, rank: int, size: int, one_host: bool) -> None:
    if one_host:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # the loopback
    dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=_PATIENCE)
    atexit.register(dist.destroy_process_group)


class GlooWorld(World):
    """From the variables that `torchrun` sets."""

    def __init__(self, rank: int, size: int) -> None:
        one_host = os.environ.get("LOCAL_WORLD_SIZE") == str(size)
        if dist.is_initialized() or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
            store, _, _ = next(dist.rendezvous("env://"))
        else:
            address = LOOPBACK if one_host else os.environ["MASTER_ADDR"]
            store = host_store(address, int(os.environ["MASTER_PORT"]), rank, size)
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        self._store, self._failures = dist.PrefixStore(f"pyhybrid/{attempt}", store), 0
        if not dist.is_initialized():
            start_process_group(self._store, rank, size, one_host)
        self._group = dist.new_group(backend="gloo", timeout=_PATIENCE)  # apart from a user's
        super().__init__(rank, size)

    def gather(self, value: T) -> list[T]:
        values: list[Any] = [None] * self.size
        dist.all_gather_object(values, value, self._group)
        return values

    def broadcast(self, value: T) -> T:
        values = [value]
        dist.broadcast_object_list(values, 0, self._group)
        return values[0]

    def exchange(self, values: list[T]) -> list[T]:
        parts = [pickle.dumps(None if i == self.rank else value) for i, value in enumerate(values)]
        sent, coming = torch.tensor(list(map(len, parts))), torch.empty(self.size, dtype=torch.long)
        dist.all_to_all_single(coming, sent, group=self._group)
        outgoing = torch.frombuffer(bytearray().join(parts), dtype=torch.uint8)
        incoming = torch.empty(int(coming.sum()), dtype=torch.uint8)
        dist.all_to_all_single(incoming, outgoing, coming.tolist(), sent.tolist(), self._group)
        received = [pickle.loads(part.numpy().data) for part in incoming.split(coming.tolist())]
        received[self.rank] = values[self.rank]
        return received

    def add(self, values: np.ndarray) -> np.ndarray:
        dist.all_reduce(torch.from_numpy(values), group=self._group)
        return values

    def _meet_after_failure(self) -> bool:
        """The launcher ends the job once a rank exits, and a closed socket fails the others."""
        self._failures += 1
        key = f"failure/{self._failures}"
        try:
            self._store.add(key, 1)
            return soon(lambda: self._store.add(key, 0) == self.size)
        except RuntimeError:  # the store's host has gone
            return False

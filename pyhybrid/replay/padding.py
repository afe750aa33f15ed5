"""Pads batches to a few sizes, each in one buffer, so that recorded steps can be replayed.

The added graphs have no labels, so they leave the loss and its gradient as they are.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyhybrid.data import Batch
from pyhybrid.data.fields import LABELS, STEP_FIELDS, field

_ALIGNMENT = 256
# Added nodes and graphs stay about as small as real ones: a thread walks over each one's parts.
_MOST_ADDED_DEGREE, _MOST_ADDED_NODES = 16, 32


class Buckets(NamedTuple):
    """A size is rounded up to a multiple of its level's least step, or to a few binary digits."""

    least_steps: dict[str, int]
    digits: int

    def __call__(self, size: int, level: str) -> int:
        step = max(self.least_steps[level], 1 << max(size.bit_length() - self.digits, 0))
        return -(-size // step) * step


# Below these steps a GPU takes no longer for more work. A CPU pays for each row.
COARSE = Buckets({"graph": 32, "node": 256, "edge": 2048, "pair": 1024}, digits=4)
FINE = Buckets({"graph": 8, "node": 4, "edge": 32, "pair": 16}, digits=6)


class Slot(NamedTuple):
    name: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    start: int
    end: int


class Packed(NamedTuple):
    layout: tuple[Slot, ...]
    buffer: Tensor  # of bytes

    def views(self) -> Batch:
        return {
            name: self.buffer[start:end].view(dtype).view(shape)
            for name, dtype, shape, start, end in self.layout
        }


class Landing:
    """The memory that recorded steps read their batches from."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._places: dict[tuple[Slot, ...], Packed] = {}

    def receive(self, packed: Packed) -> Packed:
        """A copy, which lies in the same place for every batch of this layout."""
        size = len(packed.buffer)
        if (place := self._places.get(packed.layout)) is None:
            # Sizes share a buffer where they fit, which bounds the memory of many recordings.
            fitting = (i.buffer for i in self._places.values() if len(i.buffer) >= size)
            buffer = next(fitting, None)
            if buffer is None:
                buffer = packed.buffer.new_empty(size + size // 4, device=self.device)
            place = self._places[packed.layout] = Packed(packed.layout, buffer)
        place.buffer[:size].copy_(packed.buffer, non_blocking=True)
        return place


def pack(batch: Batch, two_way: bool, bucket: Buckets, pinned: bool = False) -> Packed:
    """With `two_way` it adds `pair_edges`, whose length the model would have to wait for."""
    given = {name: values.numpy() for name, values in batch.items()}
    ptr, (senders, receivers) = given["ptr"], given["edge_index"]
    graphs, nodes, edges = len(ptr) - 1, int(ptr[-1]), len(senders)
    rows = {"edge": bucket(edges + 1, "edge")}
    rows["node"] = bucket(nodes + 2 + (rows["edge"] - edges) // _MOST_ADDED_DEGREE, "node")
    rows["graph"] = bucket(graphs + 1 + (rows["node"] - nodes) // _MOST_ADDED_NODES, "graph")

    added_nodes = rows["node"] - nodes
    # Added nodes hear from their partner in a pair. They lie beyond each other's cutoff: messages
    # among atoms unlike any in training could overflow, and infinity times zero is not zero.
    ends = _spread(rows["edge"] - edges, added_nodes // 2 * 2)
    added: dict[str, np.ndarray] = {
        "ptr": rows["node"] - _spread(rows["graph"] - graphs, added_nodes)[::-1],
        "edge_index": nodes + np.stack([ends ^ 1, ends]),
    }
    if "positions" in given:
        added["positions"] = np.outer(np.arange(added_nodes), [100.0, 0, 0])
    if two_way:
        given["pair_edges"] = pairs = np.flatnonzero(senders <= receivers)
        added["pair_edges"] = edges + _spread(bucket(len(pairs), "pair") - len(pairs), len(ends))

    layout, end = [], 0
    for name, values in given.items():
        shape, axis = list(values.shape), int(name == "edge_index")
        if name in added:
            shape[axis] += added[name].shape[axis]
        elif name not in STEP_FIELDS:
            shape[0] = rows[field(name).level]
        start = -(-end // _ALIGNMENT) * _ALIGNMENT
        end = start + math.prod(shape) * values.itemsize
        layout.append(Slot(name, batch.get(name, batch["ptr"]).dtype, tuple(shape), start, end))
    buffer = torch.empty(end, dtype=torch.uint8, pin_memory=pinned)
    memory = buffer.numpy()
    for (name, values), slot in zip(given.items(), layout, strict=True):
        target = memory[slot.start : slot.end].view(values.dtype).reshape(slot.shape)
        if name == "edge_index":
            np.concatenate([values, added[name]], 1, out=target)
        else:
            target[: len(values)] = values
            target[len(values) :] = added.get(name, np.nan if name in LABELS else 0)
    return Packed(tuple(layout), buffer)


def _spread(count: int, places: int) -> np.ndarray:
    """`count` rising numbers from 0, evenly below `places`."""
    return np.arange(count) * places // max(count, 1)

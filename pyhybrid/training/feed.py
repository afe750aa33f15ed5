"""This rank's batches, read and assembled by background threads while the model works."""

import collections
import functools
import itertools
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from pyhybrid.data import Batch, Dataset, Graphs
from pyhybrid.data.fields import LABELS
from pyhybrid.data.graphs import concatenate
from pyhybrid.ranks import World
from pyhybrid.training.order import Order, Window, deal
from pyhybrid.training.trainer import Staged, Trainer

T = TypeVar("T")

_BATCHES_AHEAD = 4
_THREADS_FOR_A_GPU = 6
_EVALUATED_ON_A_GPU: dict[str, Any] = {"max_nodes": 1 << 15, "max_edges": 1 << 20}


class _Read(NamedTuple):
    """What one rank read of a window."""

    pieces: list[Graphs]  # By the rank that learns from them.
    label_counts: np.ndarray  # [steps, columns]
    steps: np.ndarray  # The step of each graph that this rank learns from.


class Feed:
    """Each rank reads a share of a window, and hands over the graphs that balance the steps."""

    def __init__(self, dataset: Dataset, order: Order, trainer: Trainer) -> None:
        self.dataset, self.order, self.trainer = dataset, order, trainer
        self.loss, self.world = trainer.loss, trainer.world
        self.seconds_waited = 0.0
        # A rank left without graphs still has to take part in the exchange of gradients.
        self._idle = dataset.sample.with_columns(
            {name: np.full_like(dataset.sample.columns[name], np.nan) for name in LABELS}
        )

    def training(self, epoch: int, done: int = 0) -> Generator[Staged, None, None]:
        """A batch for each step after the first `done`. Its `label_counts` are of all ranks.

        All ranks must take them in step with each other, and close the iterator to stop early.
        """
        return self._timed(self._training(epoch, done))

    def evaluation(self, split: str) -> Generator[Batch, None, None]:
        """This rank's share of a split. The ranks' shares, one after another, are in order."""
        parts = self.dataset.parts(share(self.dataset, split, self.world))
        bounds = {} if self.trainer.device.type == "cpu" else _EVALUATED_ON_A_GPU
        batches = (batch for graphs in parts for batch in graphs.batches(**bounds))
        return self._timed(prefetch(batches, _BATCHES_AHEAD))

    def _training(self, epoch: int, done: int) -> Iterator[Staged]:
        for read in prefetch(map(self._read, _after(self.order.windows(epoch), done)), 1):
            graphs = concatenate(self.world.exchange(read.pieces))
            read.pieces.clear()
            counts = torch.from_numpy(self.world.add(read.label_counts))
            yield from staged(self.trainer, self._batches(graphs, read.steps, counts))
            del graphs  # before the window after the next is read

    def _read(self, window: Window) -> _Read:
        rank, size, work = self.world.rank, self.world.size, self.dataset.work(window.graphs)
        learners = deal(work, size, window.steps)
        mine = (learners if self.dataset.held else deal(work, size)) == rank
        graphs = self.dataset.load(window.graphs[mine])
        counts = np.zeros((window.step_count, len(self.loss.columns)))
        np.add.at(counts, window.steps[mine], self.loss.label_counts(graphs.label_counts()))
        pieces = [graphs.subset(np.flatnonzero(learners[mine] == other)) for other in range(size)]
        return _Read(pieces, counts, window.steps[learners == rank])

    def _batches(
        self, graphs: Graphs, steps: np.ndarray, counts: torch.Tensor
    ) -> Iterator[Callable[[], Batch]]:
        def assemble(step: int, indices: np.ndarray) -> Batch:
            batch = graphs.batch(indices) if len(indices) else self._idle.batch([0])
            return batch | {"label_counts": counts[step]}

        ends = np.bincount(steps, minlength=len(counts)).cumsum()
        for step, indices in enumerate(np.split(steps.argsort(kind="stable"), ends[:-1])):
            yield functools.partial(assemble, step, indices)

    def _timed(self, batches: Iterator[T]) -> Generator[T, None, None]:
        asked = time.perf_counter()
        for batch in batches:
            self.seconds_waited += time.perf_counter() - asked
            yield batch
            asked = time.perf_counter()


def share(dataset: Dataset, split: str, world: World) -> np.ndarray:
    """This rank's run of the graphs of a split."""
    indices = dataset.splits[split]
    ends = dataset.work(indices).cumsum()
    marks = ends[-1:].sum() * np.array([world.rank, world.rank + 1]) // world.size
    return indices[slice(*ends.searchsorted(marks, "right"))]


def staged(trainer: Trainer, batches: Iterator[Callable[[], Batch]]) -> Iterator[Staged]:
    """Makes each batch ahead of its step. One thread cannot keep up with a GPU on large ones."""
    threads = 1 if trainer.device.type == "cpu" else min(trainer.world.cores, _THREADS_FOR_A_GPU)
    jobs = (functools.partial(lambda make: trainer.stage(make()), make) for make in batches)
    return _results(jobs, max(_BATCHES_AHEAD, threads), threads)


def prefetch(items: Iterator[T], ahead: int) -> Iterator[T]:
    """The items, made by another thread. None must not be among them."""
    for item in _results(itertools.repeat(functools.partial(next, items, None)), ahead, 1):
        if item is None:
            return
        yield item


def _results(jobs: Iterator[Callable[[], T]], ahead: int, threads: int) -> Iterator[T]:
    pool = ThreadPoolExecutor(threads, "pyhybrid-feed")
    try:
        coming = collections.deque(map(pool.submit, itertools.islice(jobs, ahead)))
        while coming:
            result = coming.popleft().result()
            coming.extend(map(pool.submit, itertools.islice(jobs, 1)))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _after(windows: Iterator[Window], steps: int) -> Iterator[Window]:
    for window in windows:
        if steps < window.step_count:
            yield window.after(steps)
        steps = max(0, steps - window.step_count)

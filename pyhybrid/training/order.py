"""Which graphs make each step of an epoch. It follows from the seed, whatever the ranks.

A set that is not held is learnt a window at a time. Its graphs, in the store's order, are cut
into as many strata as a window has spans, and each window draws one span from each stratum. So a
window is a fair sample even of a sorted file, and its graphs are then shuffled.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyhybrid.config import TrainingConfig
from pyhybrid.data import Dataset
from pyhybrid.data.graphs import cut

WINDOW_BYTES = 128 * 2**20
_MOST_SPANS, _FEWEST_SPANS = 128, 32
_READS_PER_WINDOW = 2048  # Each target takes one per span, so many targets get fewer spans.
_FEWEST_STEPS_PER_WINDOW = 8


class Window(NamedTuple):
    graphs: np.ndarray  # Rising numbers.
    steps: np.ndarray  # Each one's step within the window.

    @property
    def step_count(self) -> int:
        return int(self.steps.max(initial=-1)) + 1

    def after(self, steps: int) -> "Window":
        left = self.steps >= steps
        return Window(self.graphs[left], self.steps[left] - steps)


class Order:
    def __init__(self, dataset: Dataset, config: TrainingConfig, seed: int) -> None:
        self.dataset, self.seed, self.train = dataset, seed, dataset.splits["train"]
        bounds = config.batch_nodes, config.batch_edges, config.batch_size
        self.bounds = [bound or math.inf for bound in bounds]
        nodes, edges = dataset.node_counts[self.train], dataset.edge_counts[self.train]
        totals = nodes.sum(), edges.sum(), len(self.train)
        self.fewest_steps = min(math.ceil(max(np.divide(totals, self.bounds))), len(nodes)) or 1

        ends = dataset.bytes_of(nodes, edges).cumsum()
        windows = 1 if dataset.held else math.ceil(ends[-1] / WINDOW_BYTES)
        self.window_count = max(1, min(windows, self.fewest_steps // _FEWEST_STEPS_PER_WINDOW))
        strata = np.clip(_READS_PER_WINDOW // len(dataset.targets), _FEWEST_SPANS, _MOST_SPANS)
        marks = np.linspace(0, ends[-1], strata * self.window_count + 1)
        self.span_ends = ends.searchsorted(marks, "right")

    def windows(self, epoch: int) -> Iterator[Window]:
        generator = np.random.default_rng([self.seed, epoch])
        spans = np.arange(len(self.span_ends) - 1).reshape(-1, self.window_count)
        for chosen in generator.permuted(spans, axis=1).T:
            starts, stops = self.span_ends[chosen], self.span_ends[chosen + 1]
            graphs = np.concatenate([self.train[a:b] for a, b in zip(starts, stops, strict=True)])
            if len(graphs):
                shuffled, steps = generator.permutation(len(graphs)), np.empty(len(graphs), int)
                sizes = np.diff(self._cuts(graphs[shuffled]))
                steps[shuffled] = np.arange(len(sizes)).repeat(sizes)
                yield Window(graphs, steps)

    def _cuts(self, graphs: np.ndarray) -> np.ndarray:
        """Evened out: a last batch of a few graphs would be a noisy step of full weight."""
        most_nodes, most_edges, most_graphs = self.bounds
        if most_nodes == most_edges == math.inf:
            count = math.ceil(len(graphs) / most_graphs)
            return np.arange(count + 1) * len(graphs) // count
        nodes, edges = self.dataset.node_counts[graphs], self.dataset.edge_counts[graphs]
        cuts = cut(nodes, edges, *self.bounds)
        if len(cuts) > 2:
            tail = slice(len(graphs), cuts[-3], -1)
            fitting = cut(nodes[tail], edges[tail], *self.bounds)[1]
            cuts[-2] = min(cuts[-2], max((cuts[-3] + cuts[-1]) // 2, cuts[-1] - fitting))
        return np.array(cuts)


def deal(work: np.ndarray, ranks: int, steps: np.ndarray | None = None) -> np.ndarray:
    """A rank for each graph. Within a step, each takes a run of graphs, with the mean work give
    or take one graph. As the runs rise with the ranks, most graphs stay where they were read."""
    steps = np.zeros(len(work), int) if steps is None else steps
    order, totals = steps.argsort(kind="stable"), np.bincount(steps, work)
    work, steps = work[order], steps[order]
    middles = work.cumsum() - work / 2 - (totals.cumsum() - totals)[steps]
    dealt = np.empty(len(work), int)
    dealt[order] = middles / totals[steps] * ranks
    return dealt

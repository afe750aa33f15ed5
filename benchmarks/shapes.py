"""A training step of the default models, on inputs that no kernel was tuned to."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Comparison, against_the_best, threads
from benchmarks.training import rivals_for
from benchmarks.untuned import SHAPES, Shape, subject_of
from pyhybrid.ranks import World
from pyhybrid.training.trainer import Trainer

# The baselines keep AdamW, which does less per step.
WITH_SOAP = [Shape("molecules", 64, 47, 2), Shape("structures", 64, 15, 2)]


def compare(shape: Shape, optimiser: str) -> Comparison:
    _, graphs, model, config = subject_of(shape, optimiser)
    work = f"step{' with SOAP' * (optimiser == 'soap')}, {shape.describe(model)}"
    with threads(shape.cores):
        rivals = rivals_for(Trainer(model, config, World()), graphs, np.arange(shape.count))
        return against_the_best(work, rivals, target=2, rounds=3)


def run() -> Iterator[Comparison]:
    yield from (compare(shape, "adamw") for shape in SHAPES)
    yield from (compare(shape, "soap") for shape in WITH_SOAP)

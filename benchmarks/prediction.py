"""`predict` in Python, from SMILES, `ase.Atoms` or PyG's `Data` to numbers.

The baseline makes each graph with ogb or vesin and its encodings with igraph, and then runs the
reference model on a batch that is ready. So it is spared the rings, the features and collating.
"""

from collections.abc import Callable, Iterator
from typing import Any

import ase
import numpy as np
import torch
import vesin

from benchmarks import reference_encodings
from benchmarks.offline_ogb import import_ogb
from benchmarks.reference_attention import ROUTES
from benchmarks.reference_model import ReferenceModel
from benchmarks.reference_step import variants
from benchmarks.timing import Comparison, against_the_best, threads
from benchmarks.untuned import Shape, links_of, subject_of
from pyhybrid.deploy.predictor import Predictor
from pyhybrid.nn import Model

SHAPES = [
    Shape("molecules", 1, 47, 1),
    Shape("molecules", 1, 15, 2, plain=True),
    Shape("molecules", 64, 256, 2),
    Shape("molecules", 1024, 59, 2),
    Shape("molecules", 1024, 47, 1, plain=True),
    Shape("molecules of 5 and 2,000 atoms", 32, 15, 2, heads=3),
    Shape("structures", 1, 59, 1),
    Shape("structures", 1024, 47, 2),
    Shape("structures", 32, 256, 1, plain=True),
    Shape("structures of 5 and 2,000 atoms", 32, 47, 1, heads=1),
    Shape("dense graphs", 8, 47, 1),
    Shape("dense graphs", 1, 256, 2),
]


def preparation(items: list[Any], model: Model) -> Callable[[], None]:
    """What the baseline does before its network."""
    smiles2graph, graphs = import_ogb("utils.mol").smiles2graph, links_of(items)
    neighbours = vesin.NeighborList(cutoff=model.profile.cutoff or 1, full_list=True)

    def prepare() -> None:
        for item, graph in zip(items, graphs, strict=True):
            if isinstance(item, str):
                smiles2graph(item)
            elif isinstance(item, ase.Atoms):
                neighbours.compute(item.positions, item.cell.array, False, "ijD")
            if "topological" in model.config.encoders:
                reference_encodings.topology(*graph)
            if "laplacian" in model.config.encoders:
                reference_encodings.eigenvectors(*graph, model.config.eigenvectors)

    return prepare


def compare(shape: Shape) -> Comparison:
    torch.compiler.reset()
    items, graphs, model, _ = subject_of(shape)
    predictor, batch = Predictor(model), graphs.batch(np.arange(shape.count))
    prepare, expected = preparation(items, model), predictor.predict(items)["y"]

    def baseline(route: str, mode: str | None) -> Callable[[], object]:
        reference = ReferenceModel(model, ROUTES[route]).eval().requires_grad_(False)
        collated = reference.collate(model, batch)
        forward = torch.compile(reference, dynamic=False) if mode else reference

        @torch.inference_mode()
        def predict() -> torch.Tensor:
            prepare()
            return forward(collated)

        np.testing.assert_allclose(predict(), expected, atol=1e-3 * np.abs(expected).max())
        return predict

    with threads(shape.cores):
        rivals = {name: baseline(route, mode) for name, route, mode in variants(model, batch)}
        rivals["ours"] = lambda: predictor.predict(items)
        return against_the_best(f"`predict`, {shape.describe(model)}", rivals, 2, rounds=3)


def run() -> Iterator[Comparison]:
    return map(compare, SHAPES)

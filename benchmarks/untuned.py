"""Inputs and models that no kernel was tuned to."""

import csv
import dataclasses
import gzip
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import ase.build
import ase.io
import numpy as np
import torch
from rdkit import Chem, rdBase
from torch_geometric.data import Data

from benchmarks.inputs import data_file
from benchmarks.timing import cores
from pyhybrid.config import Config, InputConfig, ModelConfig, TargetConfig, TrainingConfig
from pyhybrid.data import Graphs, graphs_from_items
from pyhybrid.nn import Model
from pyhybrid.ranks import World
from pyhybrid.sample import SAMPLE_PATH
from pyhybrid.training.run import load, prepare, resolve_for
from pyhybrid.training.statistics import measure_profile

_LEAST_TO_SPLIT = 40


def hiv_smiles(count: int) -> list[str]:
    """Every 7th of MoleculeNet's HIV screen that is in one piece, as the baselines need."""
    with gzip.open(data_file("moleculenet/HIV.csv.gz"), "rt") as file:
        rows = itertools.islice(csv.DictReader(file), 0, None, 7)
        whole = (row["smiles"] for row in rows if "." not in row["smiles"])
        return list(itertools.islice(filter(_has_eigenvectors, whole), count))


def _has_eigenvectors(smiles: str) -> bool:
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles)
    return bool(mol and mol.GetNumAtoms() > 6)


def _mixed_smiles(count: int) -> list[str]:
    peptide = "N[C@@H](Cc1ccccc1)C(=O)NCC(=O)N[C@@H](C)C(=O)" * 100
    return _one_large_in_32(count, "CCOCC", peptide)


def _qm9(count: int) -> list[ase.Atoms]:
    return ase.io.read(SAMPLE_PATH, f"-{count}:")


def _mixed_structures(count: int) -> list[ase.Atoms]:
    grain = ase.build.bulk("Si", cubic=True).repeat((10, 5, 5))
    grain.rattle(0.1)
    return _one_large_in_32(count, ase.build.molecule("CH4"), ase.Atoms("Si2000", grain.positions))


def _one_large_in_32(count: int, small: Any, large: Any) -> list[Any]:
    return [large if number % 32 == 7 else small for number in range(count)]


def _dense(count: int) -> list[Data]:
    """A tenth of all pairs are linked, so a node has about 30 neighbours."""
    random, graphs = torch.Generator().manual_seed(0), []
    for _ in range(count):
        links = (torch.rand(300, 300, generator=random) < 0.1).triu(1).nonzero().T
        values = torch.rand(links.size(1), 7, generator=random).repeat(2, 1)
        both_ways = torch.cat([links, links.flip(0)], 1)
        graphs.append(Data(edge_index=both_ways, edge_attr=values, num_nodes=300))
    return graphs


ITEMS: dict[str, Callable[[int], list[Any]]] = {
    "molecules": hiv_smiles,
    "molecules of 5 and 2,000 atoms": _mixed_smiles,
    "structures": _qm9,
    "structures of 5 and 2,000 atoms": _mixed_structures,
    "dense graphs": _dense,
}


class Shape(NamedTuple):
    """The default model for these items, but for its width and, with heads, attention."""

    items: str
    count: int
    width: int
    cores: int
    heads: int = 0
    plain: bool = False  # without encoders or additions

    def describe(self, model: Model) -> str:
        items = self.items if self.count > 1 else self.items.removesuffix("s")
        return (
            f"{model.config.conv} {model.config.layers} x {self.width}"
            f"{' with attention' * bool(self.heads)}{' without encoders' * self.plain}, "
            f"{self.count:,} {items}, {cores(self.cores)}"
        )


SHAPES = [
    Shape("molecules", 64, 15, 1),
    Shape("molecules", 64, 47, 2),
    Shape("molecules", 64, 59, 1),
    Shape("molecules", 64, 256, 2),
    Shape("molecules", 1, 47, 1),
    Shape("molecules", 1024, 59, 2),
    Shape("molecules of 5 and 2,000 atoms", 32, 15, 2, heads=3),
    Shape("structures", 64, 15, 2),
    Shape("structures", 1, 59, 1),
    Shape("structures", 1024, 47, 2),
    Shape("structures", 32, 256, 1),
    Shape("structures of 5 and 2,000 atoms", 32, 47, 1, heads=1),
    Shape("dense graphs", 8, 47, 1),
    Shape("dense graphs", 1, 256, 2),
    Shape("dense graphs", 8, 59, 2, heads=1),
]


class Subject(NamedTuple):
    items: list[Any]
    graphs: Graphs  # of the items, and perhaps of more
    model: Model
    config: Config


def subject_of(shape: Shape, optimiser: str = "adamw") -> Subject:
    items = ITEMS[shape.items](max(shape.count, _LEAST_TO_SPLIT))
    scheme = 1 if shape.plain else 4 if shape.heads else 2
    model = ModelConfig(scheme, additions=scheme == 2)
    config = Config(
        targets=(TargetConfig("y", readout="sum"),),
        model=dataclasses.replace(model, hidden=shape.width, heads=shape.heads or 1),
        training=TrainingConfig(optimiser=optimiser),
    )
    labels = np.random.default_rng(0).normal(size=len(items))
    dataset = load(config, *prepare(config, [*map(_labelled, items, labels)], World()), World())
    pooling = bool(model.additions) and not dataset.sample.geometric  # as without a `readout`
    resolved = resolve_for(dataset, dataclasses.replace(config.model, pooling=pooling))
    # The training set of so few lacks some categories, which `predict` would refuse.
    dataset.splits["train"] = np.arange(len(items))
    torch.manual_seed(0)
    model = Model(resolved, measure_profile(dataset, resolved, config.targets))
    return Subject(items[: shape.count], dataset.graphs, model, config)


def _labelled(item: Any, label: float) -> Any:
    if isinstance(item, str):
        item = Chem.MolFromSmiles(item)
        item.SetDoubleProp("y", label)
        return item
    if isinstance(item, Data):
        return item.clone().update({"y": torch.tensor([label])})
    return ase.Atoms(item.numbers, item.positions, info={"y": label})


def links_of(items: list[Any]) -> list[tuple[int, np.ndarray]]:
    """The number of nodes of each item, and its links [M, 2] from the lower to the higher."""
    if isinstance(items[0], Data):
        return [(x.num_nodes, x.edge_index[:, : x.num_edges // 2].T.numpy()) for x in items]
    graphs = graphs_from_items(items, InputConfig.cutoff).graphs
    edges = np.split(graphs.edges.astype(np.int64), graphs.offsets["edge"][1:-1])
    sizes = graphs.node_counts.tolist()
    return [(size, own[own[:, 0] < own[:, 1]]) for size, own in zip(sizes, edges, strict=True)]

"""Inputs for the benchmarks."""

import csv
import functools
import gzip
import itertools
import os
import tempfile
from pathlib import Path

import ase.io
import numpy as np
from rdkit import Chem

from pyhybrid.config import InputConfig, ModelConfig
from pyhybrid.data import Dataset, cached_store, load_dataset
from pyhybrid.nn import graph_encoders
from pyhybrid.sample import SAMPLE_PATH


def data_file(name: str) -> Path:
    folder = os.environ.get("PYHYBRID_DATA")
    if not folder or not (path := Path(folder, name)).is_file():
        raise SystemExit(f"set PYHYBRID_DATA to a folder that holds {name}")
    return path


def molecule_smiles(count: int) -> list[str]:
    """The first molecules of ZINC, which have about 23 heavy atoms."""
    with gzip.open(data_file("zinc/zinc12k.csv.gz"), "rt") as file:
        return [row["smiles"] for row in itertools.islice(csv.DictReader(file), count)]


def benchmark_dataset(name: str, model: ModelConfig) -> Dataset:
    """`zinc` and `qm9` are molecules, as bond and radius graphs. `tmqm` has complexes of about 66
    atoms with 26 neighbours each, and `clouds` 200 random points with 31. `ethanol` and
    `pushed clouds` have forces."""
    encoders = functools.partial(graph_encoders, model)
    with tempfile.TemporaryDirectory() as folder:
        if name.endswith("clouds"):
            path, target = Path(folder, "clouds.xyz"), "size" if name == "clouds" else "size forces"
            ase.io.write(path, [_cloud(seed) for seed in range(32)])
        elif name == "qm9":
            path, target = SAMPLE_PATH, "g298"
        elif name == "ethanol":
            path, target = data_file("forces/ethanol_train.xyz.gz"), "energy forces"
        elif name == "zinc":
            path, target = data_file("zinc/zinc12k.csv.gz"), "penalized_logp"
        else:
            path, target = data_file("tmqm/tmQM_X1.xyz.gz"), "MND"
        store = cached_store(path, InputConfig(), encoders)
    return load_dataset(store, target.split(), encoders, InputConfig(), seed=0)


def _cloud(seed: int) -> ase.Atoms:
    positions, adjacency = point_cloud(200, 31, seed)
    radius = np.linalg.norm(positions[:, None] - positions, axis=-1)[adjacency].max()
    positions *= 0.999 * InputConfig.cutoff / radius
    atoms = ase.Atoms("C80H100O20", positions, info={"size": positions.std()})
    atoms.arrays["forces"] = positions.mean(0) - positions
    return atoms


def bond_adjacency(smiles: str) -> np.ndarray:
    """The boolean adjacency matrix of a molecule's heavy atoms."""
    return Chem.GetAdjacencyMatrix(Chem.MolFromSmiles(smiles)).astype(bool)


def point_cloud(atoms: int, neighbours: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Random positions in a unit cube, and the adjacency matrix of their radius graph.

    The radius is the one that gives the atoms this many neighbours on average.
    """
    positions = np.random.default_rng(seed).random((atoms, 3))
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
    np.fill_diagonal(distances, np.inf)
    return positions, distances < np.sort(distances, axis=None)[atoms * neighbours]

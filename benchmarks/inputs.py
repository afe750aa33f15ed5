"""Inputs for the benchmarks."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem


def molecule_smiles(count: int) -> list[str]:
    """The first molecules of ZINC, which have about 23 heavy atoms."""
    folder = os.environ.get("PYHYBRID_DATA")
    if not folder or not (path := Path(folder, "zinc", "zinc12k.csv.gz")).is_file():
        raise SystemExit("set PYHYBRID_DATA to a folder that holds zinc/zinc12k.csv.gz")
    return pd.read_csv(path, nrows=count)["smiles"].tolist()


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

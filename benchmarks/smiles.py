"""`prepare` from a table of SMILES, with all encoders, against ogb's `smiles2graph`, on one core.

ogb is handed the strings, computes no encodings and stores nothing.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.inputs import data_file, molecule_smiles
from benchmarks.offline_ogb import import_ogb
from benchmarks.timing import Comparison, threads, time_in_turns
from pyhybrid import prepare
from pyhybrid.data import graphs_from_items


def run() -> Iterator[Comparison]:
    smiles2graph = import_ogb("utils.mol").smiles2graph
    table, smiles = data_file("zinc/zinc12k.csv.gz"), molecule_smiles(12_000)
    _check_agreement(smiles[:500], [smiles2graph(one) for one in smiles[:500]])

    def baseline() -> None:
        for one in smiles:
            smiles2graph(one)

    def ours() -> None:
        assert prepare.main(["--data", str(table), "--out", str(store)]) == 0
        shutil.rmtree(store)

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # Worker processes inherit this.
    with tempfile.TemporaryDirectory() as folder, threads(1):
        store = Path(folder, "zinc.bp")
        seconds = time_in_turns({"ogb": baseline, "ours": ours}, rounds=5)
    os.sched_setaffinity(0, cores)
    yield Comparison(
        "`prepare`, per ZINC molecule, one core",
        "ogb's `smiles2graph`",
        seconds["ogb"] / len(smiles),
        seconds["ours"] / len(smiles),
        target=2,
    )


def _check_agreement(smiles: list[str], theirs: list[dict[str, np.ndarray]]) -> None:
    """Elements, degrees, charges, hydrogens, radicals, aromaticity and rings."""
    ours = graphs_from_items(smiles, 5.0).graphs.columns
    codes = np.concatenate([graph["node_feat"] for graph in theirs])
    codes[:, 2] -= codes[:, 4]  # ogb's degree counts the hydrogens.
    np.testing.assert_array_equal(ours["numbers"], codes[:, 0] + 1)
    np.testing.assert_array_equal(
        ours["atom_categories"][:, [1, 2, 3, 4, 6, 7]],
        codes[:, [2, 3, 4, 5, 7, 8]] - [0, 5, 0, 0, 0, 0],
    )

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, molecule
from ase.neighborlist import neighbor_list

from pyhybrid.data import graphs_from_items


def batch_of(*items, cutoff=5.0):
    return graphs_from_items(items, cutoff).graphs.batch(range(len(items)))


def test_copper_has_42_images_of_itself():
    assert batch_of(bulk("Cu", "fcc", a=3.6))["edge_index"].tolist() == [[0] * 42] * 2


def test_no_neighbour_cap():
    batch = batch_of(molecule("C60"), cutoff=8.0)
    assert batch["edge_index"][1].bincount().tolist() == [59] * 60
    assert set(batch) == {"ptr", "edge_index", "numbers", "positions"}


@pytest.mark.parametrize("pbc", [(1, 1, 1), (1, 0, 1), (0, 1, 0), (0, 0, 0)])
@pytest.mark.parametrize("open_sides", [1, 0])
def test_edges_match_ase_in_a_triclinic_cell(pbc, open_sides):
    cell = np.array([[3.1, 0, 0], [2.2, 3.3, 0], [-1.5, 0.9, 4.0]])
    cell[np.logical_not(pbc)] *= open_sides
    positions = np.random.default_rng(0).uniform(-3, 6, (6, 3))
    atoms = Atoms("C6", positions, cell=cell, pbc=pbc)
    batch = {name: values.numpy() for name, values in batch_of(atoms).items()}
    senders, receivers = batch["edge_index"]
    vectors = positions[senders] - positions[receivers] + batch.get("shifts", 0)
    found = np.column_stack([receivers, senders, vectors]).round(8)
    expected = np.column_stack(neighbor_list("ijD", atoms, 5.0)).round(8)
    assert sorted(found.tolist()) == sorted(expected.tolist())
    assert (np.diff(receivers) >= 0).all()


def test_molecule_among_crystals_has_no_shifts_or_cell():
    batch = batch_of(molecule("H2", vacuum=9), bulk("Cu", "fcc", a=3.6))
    assert batch["shifts"].any(1).tolist() == [False] * 2 + [True] * 42
    assert batch["cell"].flatten(1).any(1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("atoms", "cause"),
    [
        (Atoms("H3", [[0, 0, 0], [1, 0, 0], [0, 0, 0]]), "atoms 1 and 3 are at the same place"),
        (Atoms("H2", [[0, 0, 0], [3, 0, 0]], cell=[3, 3, 3], pbc=True), "same place"),
        (Atoms("H2", [[0, 0, 0], [0, np.nan, 0]]), "atom 2 has the coordinate nan"),
        (Atoms("H", pbc=True), "zero volume"),
        (Atoms("H", cell=[[3, 0, 0], [0, 3, 0], [3, 3, 0]], pbc=True), "zero volume"),
        (Atoms("H", cell=[3, 3, np.inf], pbc=True), "cell has the entry"),
        (bulk("Si", a=0.543), "is it in Å"),
        (Atoms("X"), "dummy"),
        (Atoms(), "no atoms"),
        ("CCO", "expected coordinates"),
    ],
)
def test_bad_structure_gets_a_cause(atoms, cause):
    block = graphs_from_items([atoms], 5.0, geometric=True)
    assert cause in block.errors[0]
    assert len(block.graphs) == 0
    assert block.graphs.geometric


def test_atoms_far_apart_have_no_edges():
    batch = batch_of(Atoms("He"), Atoms("He2", [[0, 0, 0], [9e5, 9e5, 9e5]]))
    assert batch["edge_index"].shape == (2, 0)

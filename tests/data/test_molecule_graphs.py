import random

import pytest
from rdkit import Chem

from pyhybrid.data import ATOM_CATEGORIES, graphs_from_items


def batch_of(*items):
    block = graphs_from_items(items, 5.0)
    assert not any(block.errors)
    return block.graphs.batch(range(len(items)))


def category(item, name):
    return batch_of(item)["atom_categories"][:, ATOM_CATEGORIES.index(name)].tolist()


def unordered(item):
    batch = batch_of(item)
    atoms = list(zip(batch["numbers"].tolist(), batch["atom_categories"].tolist(), strict=True))
    bonds = zip(*batch["edge_index"].tolist(), batch["bond_categories"].tolist(), strict=True)
    return sorted(atoms), sorted((atoms[i], atoms[j], codes) for i, j, codes in bonds)


def test_codes_of_acetate():
    batch = batch_of("CC(=O)[O-]")
    assert batch["numbers"].tolist() == [6, 6, 8, 8]
    assert batch["atom_categories"].tolist() == [
        [0, 1, 0, 3, 0, 4, 0, 0],
        [0, 3, 0, 0, 0, 3, 0, 0],
        [0, 1, 0, 0, 0, 3, 0, 0],
        [0, 1, -1, 0, 0, 3, 0, 0],
    ]
    assert batch["edge_index"].tolist() == [[1, 0, 2, 3, 1, 1], [0, 1, 1, 1, 2, 3]]
    single, double, conjugated = [1, 0, 0], [2, 0, 1], [1, 0, 1]
    expected = [single, single, double, conjugated, double, conjugated]
    assert batch["bond_categories"].tolist() == expected


def test_codes_of_rings_radicals_and_stereochemistry():
    assert category("C1CC1c1ccco1", "aromatic") == [0, 0, 0, 1, 1, 1, 1, 1]
    assert category("CC1CC1", "in_ring") == [0, 1, 1, 1]
    assert category("[CH2]C", "radical_electrons") == [1, 0]
    assert category("N[C@@H](C)C(=O)O", "chirality")[1] == 2  # L-alanine is S.
    assert category("N[C@H](C)C(=O)O", "chirality")[1] == 1
    for smiles, codes in [("F/C=C/F", [2, 1]), ("F/C=C\\F", [2, 2]), ("CC#CC", [3, 0])]:
        assert batch_of(smiles)["bond_categories"][2, :2].tolist() == codes
    assert batch_of("c1ccccc1")["bond_categories"].tolist() == [[4, 0, 1]] * 12


@pytest.mark.parametrize(
    "smiles",
    [
        "N[C@@H](Cc1c[nH]cn1)C(=O)[O-].[Na+]",
        "C/C=C\\C=C\\[C@H](F)Cl",
        "C[C@H]1CC[C@@H](O)CC1",
        "C[S@](=O)c1ccccn1",
        "[H]/N=C(/C)N",
        "[2H]C([2H])O",
        "C12C3C4C1C5C2C3C45",
    ],
)
def test_graph_does_not_depend_on_the_spelling(smiles):
    mol = Chem.MolFromSmiles(smiles)
    for form in (mol, Chem.AddHs(mol)):
        spellings = Chem.MolToRandomSmilesVect(form, 4, randomSeed=1, kekuleSmiles=True)
        order = random.Random(0).sample(range(form.GetNumAtoms()), form.GetNumAtoms())
        for item in (*spellings, form, Chem.RenumberAtoms(form, order)):
            assert unordered(item) == unordered(smiles)


def test_the_callers_mol_is_left_alone():
    mol = Chem.AddHs(Chem.MolFromSmiles("N[C@@H](C)C(=O)O"))
    before = mol.ToBinary(Chem.PropertyPickleOptions.AllProps)
    assert len(batch_of(mol)["numbers"]) == 6
    assert mol.ToBinary(Chem.PropertyPickleOptions.AllProps) == before


def test_lone_atoms():
    batch = batch_of("C", "[Na+]", "[H+]")
    assert batch["numbers"].tolist() == [6, 11, 1]
    assert batch["edge_index"].shape == (2, 0)
    assert batch["bond_categories"].shape == (0, 3)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("xx", "not valid SMILES"),
        (" ", "empty"),
        ("CC O", "blank"),
        ("CC\nO", "not valid SMILES"),
        ("CCé", "not valid SMILES"),
        ("*CC", "dummy atom"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("c1cccc1", "kekulize"),
        (Chem.Mol(), "no atoms"),
        (None, "not NoneType"),
    ],
)
def test_bad_item_gets_a_cause_and_no_noise(item, cause, capfd):
    block = graphs_from_items(["CCO", item, "C"], 5.0)
    assert block.errors[::2] == ["", ""]
    assert cause in block.errors[1]
    assert block.graphs.node_counts.tolist() == [3, 1]
    assert capfd.readouterr().err == ""

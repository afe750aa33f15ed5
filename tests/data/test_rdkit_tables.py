import random

import numpy as np
import pytest
from pyhybrid._native import read_rdkit_binary
from rdkit import Chem

from pyhybrid.data import molecules, rdkit_tables
from pyhybrid.data.rdkit_tables import from_binary, from_getters, tables_of


def assert_same(tables, expected):
    for part, expected_part in zip(tables, expected, strict=True):
        np.testing.assert_array_equal(part, expected_part)


@pytest.mark.parametrize(
    "smiles",
    [
        "C",
        "[Fe-4].[U+6].[Og]",
        "N[C@@H](Cc1c[nH]cn1)C(=O)[O-].[Na+]",
        "C/C=C\\C=C\\[C@H](F)Cl",
        "[14CH]([2H])[O]",
        "C12C3C4C1C5C2C3C45",
        "C1CC1CCC1CCCCCCCCCCCC1",
        "[NH3]->[Pt@SP1](Cl)(Cl)<-[NH3]",
        "C1CN->[Cu]<-N1",
        "[Mo]$[Mo]",
        "C[C@H](O)F |&1:1,(0,0,0;1,0,0;1,1,0;1,0,1)|",
        "C" * 255,
    ],
)
def test_binary_form_gives_what_the_getters_give(smiles):
    mol = Chem.MolFromSmiles(smiles)
    assert_same(from_binary(mol), from_getters(mol))


def test_this_rdkit_takes_the_fast_path():
    assert rdkit_tables.binary_is_understood()


@pytest.mark.parametrize(
    "mol", [Chem.MolFromSmiles("C" * 256), Chem.MolFromSmiles("[CH3:7]O"), Chem.MolFromFASTA("AG")]
)
def test_declined_molecules_go_to_the_getters(mol):
    assert from_binary(mol) is None
    assert_same(tables_of(mol), from_getters(mol))


def test_an_rdkit_that_writes_otherwise_is_not_trusted(monkeypatch):
    def misread(binary):
        atoms, *rest = read_rdkit_binary(binary)
        atoms[:, 3] = 0  # radical electrons, which few molecules have
        return atoms, *rest

    monkeypatch.setattr(rdkit_tables, "read_rdkit_binary", misread)
    unremembered = rdkit_tables.binary_is_understood.__wrapped__
    monkeypatch.setattr(rdkit_tables, "binary_is_understood", unremembered)
    assert tables_of(Chem.MolFromSmiles("[CH3]"))[0][0, 3] == 1


def test_damaged_bytes_never_give_an_index_out_of_range():
    binary = Chem.MolFromSmiles("C/C=C/c1ccccc1").ToBinary()
    assert all(read_rdkit_binary(binary[:size]) is None for size in range(len(binary) - 12))
    rng = random.Random(0)
    for _ in range(5000):
        damaged = bytearray(binary)
        damaged[rng.randrange(len(binary))] = rng.randrange(256)
        if tables := read_rdkit_binary(bytes(damaged)):
            assert (tables[1][:, :2] < len(tables[0])).all()


@pytest.mark.parametrize("smiles", ["[13CH3][C@H]([O-])[U]", "C*", "C" * 256])
def test_elements_of_an_unsanitised_molecule(smiles):
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    assert rdkit_tables.elements_of(mol).tolist() == [a.GetAtomicNum() for a in mol.GetAtoms()]


def test_smiles_taken_in_steps_give_what_rdkit_gives_at_once(monkeypatch):
    smiles = [
        *("C[C@H](C)O", "C/C=C/C=C\\F", "C/C(C)=C/F", "C[C@H]1CC[C@@H](C)CC1", "C1/C=C\\CC1"),
        *("C[S@](=O)CC", "CN(=O)=O", "c1cccc1", "C(C)(C)(C)(C)C", "[H]/N=C/C", "[2H]O", "C*", "C("),
        *("CC(C)[N]([Fe])(C)C", "[Pt@SP1](F)(Cl)(Br)I", "N[C@@H](C)C(=O)O |&1:1|"),
    ] * 3
    in_steps = molecules.describe_all(smiles)
    monkeypatch.setattr(molecules, "_without_hydrogens", lambda smiles: None)
    for found, text in zip(in_steps, smiles, strict=True):
        (expected,) = molecules.describe_all([text])
        if isinstance(expected, Exception):
            assert str(found) == str(expected)
        else:
            assert_same(found, expected)

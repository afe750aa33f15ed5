import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rdkit import Chem
from rdkit.Chem import AllChem

from pyhybrid.data import graphs_from_items
from pyhybrid.errors import InputError

SMILES = ["C[C@H](N)C(=O)[O-]", "C/C=C\\c1ccccc1", "CCO"]
WATER = """@<TRIPOS>MOLECULE
water
3 2 1
SMALL
USER_CHARGES

@<TRIPOS>ATOM
1 O1 0.0 0.0 0.1 O.3 1 HOH -0.8
2 H1 0.8 0.0 0.7 H 1 HOH 0.4
3 H2 -0.8 0.0 0.7 H 1 HOH 0.4
@<TRIPOS>BOND
1 1 2 1
2 1 3 1
"""


def embedded(smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(mol, randomSeed=1)
    return mol


def entry(mol, value=1.5, **options):
    return f"{Chem.MolToMolBlock(mol, **options)}>  <y>  (1)\n{value}\n\n> <note>\n>5\nb\n\n$$$$\n"


def same_graphs(graphs, smiles):
    expected = graphs_from_items(smiles, 0).graphs
    for name, values in expected.columns.items():
        assert_array_equal(graphs.columns[name], values)


@pytest.mark.parametrize("v3000", [False, True])
def test_3d_is_geometry_or_on_request_bonds(write, read, v3000):
    mols = list(map(embedded, SMILES))
    text = "".join(entry(mol, i, forceV3000=v3000) for i, mol in enumerate(mols))
    path = write(text.replace("\n", "\r\n").removesuffix("\r\n$$$$\r\n"), "a.sdf")
    block = read(path)
    assert block.columns == {"y": ["0", "1", "2"], "note": [">5\nb"] * 3}
    for atoms, mol in zip(block.atoms, mols, strict=True):
        assert atoms.numbers.tolist() == [atom.GetAtomicNum() for atom in mol.GetAtoms()]
        assert_allclose(atoms.positions, mol.GetConformer().GetPositions(), atol=1e-4)
    same_graphs(read(path, coordinates=False).graphs, SMILES)


@pytest.mark.parametrize("mark", ["2D", "3D", "  "])
def test_a_drawing_is_not_geometry_however_it_is_marked(write, read, mark):
    text = "".join(entry(Chem.MolFromSmiles(smiles)) for smiles in SMILES).replace("2D", mark)
    same_graphs(read(write(text, "a.sdf")).graphs, SMILES)
    assert "flat drawing" in read(write(text, "a.sdf"), coordinates=True).errors[0]


def test_a_planar_molecule_is_geometry_but_a_drawing_among_structures_is_skipped(write, read):
    flat = [Chem.AddHs(Chem.MolFromSmiles(smiles)) for smiles in ("O", "C")]
    water, methane = (entry(mol).replace("2D", "3D") for mol in flat)
    block = read(write(water + methane + entry(embedded("CO")), "a.sdf"))
    assert block.errors == ["", "it is a flat drawing, not 3D geometry", ""]


def test_bad_records_keep_their_places(write, read):
    good = entry(embedded("CO"))
    overfull = entry(embedded("C[NH3+]")).replace("M  CHG  1   2   1\n", "")
    path = write(good + overfull + good.replace(" O ", " Qq") + good + good[:150], "a.sdf")
    errors = read(path).errors
    assert [bool(error) for error in errors] == [False, False, True, False, True]
    assert "cut short" in errors[4]
    assert "valence" in read(path, coordinates=False).errors[1]


def test_lists_of_atom_properties_are_atom_labels(write, read):
    text = entry(embedded("O")).replace("$$$$", "> <atom.dprop.q>\n-0.8 0.4\nn/a\n\n$$$$")
    assert_array_equal(read(write(text, "a.sdf")).records[0].arrays["q"][:, 0], [-0.8, 0.4, np.nan])


def test_mol2(write, read):
    path = write("# by hand\n" + WATER + WATER.partition("@<TRIPOS>BOND")[0] + WATER, "a.mol2")
    block = read(path)
    assert block.errors == ["", "its section @<TRIPOS>BOND is missing or empty", ""]
    assert block.records[0].name == "water"
    assert block.atoms[2].positions[1].tolist() == [0.8, 0, 0.7]
    assert block.records[2].arrays["charge"][:, 0].tolist() == [-0.8, 0.4, 0.4]
    same_graphs(read(path, coordinates=False).graphs, ["O", "O"])


def test_cxsmiles_give_their_coordinates_on_request(write, read):
    path = write('smiles\n"[H]O[H] |(0.8,0,0.7;0,0,0.1;-0.8,0,0.7)|"\nCC\n')
    same_graphs(read(path).graphs, ["O", "CC"])
    block = read(path, coordinates=True)
    assert block.atoms[0].positions[2].tolist() == [-0.8, 0, 0.7]
    assert "no 3D coordinates" in block.errors[1]
    with pytest.raises(InputError, match="has no coordinates"):
        read(write("smiles\nCC\n"), coordinates=True)


@pytest.mark.parametrize("chunk", [1, 7, 100, 1000])
def test_records_do_not_depend_on_how_much_is_read_at_once(write, read, monkeypatch, chunk):
    monkeypatch.setattr("pyhybrid.data.text._CHUNK", chunk)
    text = "".join(entry(Chem.MolFromSmiles(smiles), i) for i, smiles in enumerate(SMILES))
    block = read(write(text + "\n", "a.sdf"))
    assert block.columns == {"y": ["0", "1", "2"], "note": [">5\nb"] * 3}
    same_graphs(block.graphs, SMILES)


@pytest.mark.parametrize("counts", ["  5  5", "  7  5", "  5  6", "  7  4", "  6  7"])
def test_wrong_counts_never_give_another_structure(write, read, counts):
    good = entry(embedded("CO"))
    errors = read(write(good + good.replace("  6  5  0", f"{counts}  0", 1), "a.sdf")).errors
    assert [bool(error) for error in errors] == [False, True]

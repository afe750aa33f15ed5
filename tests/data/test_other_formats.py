import contextlib
import json
import pickle
import sqlite3

import ase.db
import ase.io
import gemmi
import numpy as np
import pandas as pd
import pytest
from ase.build import bulk, molecule
from ase.calculators.singlepoint import SinglePointCalculator
from numpy.testing import assert_allclose

from pyhybrid.errors import InputError

POSCAR = "{}\n1.0\n4 0 0\n0 4 0\n0 0 4\n{}1 1\nDirect\n0 0 0\n0.5 0.5 0.5\n"
PROTEIN = """\
CRYST1   20.000   20.000   20.000  90.00  90.00  90.00 P 21 21 21    4
MODEL        1
ATOM      1  CA  SER A   1       0.000   0.000   0.000  1.00 10.10           C
ATOM      2  OG ASER A   1       1.400   0.000   0.000  0.50 11.00           O
ATOM      3  OG BSER A   1       0.000   1.400   0.000  0.50 12.00           O
HETATM    4 CA    CA A   2       5.000   0.000   0.000  1.00 13.00          CA
ENDMDL
"""


@pytest.mark.parametrize(
    ("name", "comment", "elements"),
    [("POSCAR", "K on Pt", "Cs Cl_pv\n"), ("a.vasp", "Cs Cl", ""), ("CONTCAR_2", "cubic CsCl", "")],
)
def test_poscar(write, read, name, comment, elements):
    (atoms,) = read(write(POSCAR.format(comment, elements), name)).atoms
    assert (str(atoms.symbols), atoms.positions[1].tolist()) == ("CsCl", [2, 2, 2])
    assert atoms.pbc.all()


@pytest.mark.parametrize("comment", ["salt", "K on CsCl"])
def test_vasp_4_elements_are_not_guessed(write, read, comment):
    assert "no line of elements" in read(write(POSCAR.format(comment, ""), "POSCAR")).errors[0]


@pytest.mark.parametrize("suffix", ["pdb", "cif"])
def test_a_protein_is_a_molecule_with_one_location_per_atom(write, load, read, suffix):
    text = PROTEIN + "".join(PROTEIN.splitlines(True)[1:]).replace("L        1", "L        2")
    if suffix == "cif":
        text = gemmi.read_pdb_string(text).make_mmcif_document().as_string()
    block = read(path := write(text, f"a.{suffix}"))
    assert [str(atoms.symbols) for atoms in block.atoms] == ["COCa"] * 2
    assert block.atoms[1].positions[1].tolist() == [1.4, 0, 0]
    assert block.records[1].arrays["b_factor"][:, 0].tolist() == [10.1, 11, 13]
    assert not block.graphs.periodic
    assert "in 2 record(s), of atoms with alternative" in load(path, test_fraction=0).notes[1]


@pytest.mark.parametrize("name", ["a.traj", "a.db", "a.json", "a@1.xsf", "a.pdb", "XDATCAR.gz"])
def test_what_ase_writes_comes_back(tmp_path, read, name):
    frames = [bulk("NaCl", "rocksalt", 5.6, cubic=True) for _ in range(2)]
    frames[1].positions[0] += 0.25
    for atoms in frames:
        atoms.calc = SinglePointCalculator(atoms, energy=-59455.14628, forces=atoms.positions)
    ase.io.write(tmp_path / name, frames)
    block = read(tmp_path / name)
    for atoms, expected in zip(block.atoms, frames, strict=True):
        assert atoms.numbers.tolist() == expected.numbers.tolist()
        assert_allclose(atoms.positions, expected.positions, atol=1e-6)
        assert_allclose(atoms.cell, expected.cell, atol=1e-6)
        assert atoms.pbc.all()
    if name in ("a.traj", "a.db", "a.json"):
        assert block.columns["energy"] == ["-59455.14628"] * 2
        assert_allclose(block.records[1].arrays["forces"], frames[1].positions)


def test_the_keys_of_a_database_are_labels(tmp_path, read):
    ase.db.connect(tmp_path / "a.db").write(molecule("H2O"), gap=7.5, data={"dipole_z": 1.85})
    assert read(tmp_path / "a.db").columns == {"gap": ["7.5"], "dipole_z": ["1.85"]}


def test_ase_is_kept_from_guessing_writing_and_unpickling(tmp_path, write, read):
    box = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS pp pp pp\n" + "0 4\n" * 3
    named = write(box + "ITEM: ATOMS id element x y z\n1 Si 0 0 0\n", "named.dump")
    assert str(read(named).atoms[0].symbols) == "Si"
    with pytest.raises(InputError, match="numbers its atom types"):
        read(write(box + "ITEM: ATOMS id type x y z\n1 1 0 0 0\n", "a.dump"))

    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    before = (tmp_path / "a.db").read_bytes()
    with pytest.raises(InputError, match="no such table"):
        read(tmp_path / "a.db")
    assert (tmp_path / "a.db").read_bytes() == before

    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    with pytest.raises(InputError, match="ASE cannot read it as traj"):
        read(write(b"PickleTrajectory" + pickle.dumps(Payload()), "old.traj"))
    assert not (tmp_path / "ran").exists()


def test_everyday_xyz(write, read):
    block = read(write("2\n energy: -5.07 xtb: 6.4\n8 0 0 0 7\nCL2\t0 0 1.6 7\n", "a.xyz"))
    assert (str(block.atoms[0].symbols), block.columns["energy"]) == ("OCl", ["-5.07"])
    block = read(write("1\nCSD_code = AB | q = -1 | MND = 8 | 2020-2024 CSD\nLa 0 0 0\n", "a.xyz"))
    assert (block.records[0].name, block.columns["q"], block.columns["MND"]) == (
        "AB",
        ["-1"],
        ["8"],
    )
    block = read(write('1\nProperties=Z:I:1:pos:R:3:fixed:L:1 pbc="F F F"\n6 0 0 1 T\n', "a.xyz"))
    assert (str(block.atoms[0].symbols), block.records[0].arrays["fixed"]) == ("C", [[True]])


def test_parquet_reads_as_the_csv(tmp_path, write, load):
    table = {"SMILES": ["C", None, "CC", "CO"], "y": [-59455.14628, 1, None, 1e-7], "n": range(4)}
    frame = pd.DataFrame(table, index=[7, 3, 9, 1]).assign(z=np.float32(0.1), tags=[["a"]] * 4)
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=3)
    dataset = load(tmp_path / "a.parquet", "y", "z", seed=1)
    expected = [[-59455.14628, 0.1], [np.nan, 0.1], [1e-7, 0.1]]
    assert_allclose(dataset.graphs.columns["graph_labels"], expected, rtol=0)
    assert dataset.skipped == [(2, "the SMILES is empty")]
    with pytest.raises(InputError, match="not valid Parquet"):
        load(write((tmp_path / "a.parquet").read_bytes()[:-9], "b.parquet"))


def test_a_list_of_smiles(write, read):
    block = read(write("SMILES Name\nCCO ethyl alcohol\r\n\nC\n", "a.smi"))
    assert block.columns == {"smiles": ["CCO", "C"], "name": ["ethyl alcohol", ""]}


def test_json_lines(write, read):
    graphs = [
        {"atom_type": [0, 1, 0], "bonds": [[0, 1, 1], [1, 2, 2]], "y": 0.5, "node_q": [1, 2, 3]},
        {"x": [[0], [1], [0]], "edge_index": [[0, 1], [1, 2]], "edge_attr": [1, 2], "y": [0.5]},
        {"x": [4], "edges": [], "y": None},
        {"x": [0], "edges": [[0, 1]]},
        {"x": [0]},
    ]
    block = read(write("\n".join([*map(json.dumps, graphs), "{"]), "a.jsonl"))
    assert block.usable == [0, 1, 2]
    assert block.columns["y"][:3] == ["0.5", "0.5", ""]
    assert block.graphs.columns["node_codes"][:, 0].tolist() == [0, 1, 0, 0, 1, 0, 4]
    assert block.graphs.columns["edge_codes"][:, 0].tolist() == [1, 1, 2, 2] * 2
    assert block.records[0].arrays["node_q"][:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("scale", ["1.02 ! comment", "-90", "1 1.1 1.2"])
@pytest.mark.parametrize("mode", ["direct", "Cartesian", "Selective dynamics\nK"])
def test_poscar_gives_what_ase_gives(write, read, scale, mode):
    rows = "0 0 0 T T F\n.5 .4 .6 F F F\n0.1 0.9 1.3 T T T\n\n" + "0 0 0\n" * 3
    cell = "4 0 0.3\n1 4 0\n0 -1 5\n"
    path = write(f"a\n{scale}\n{cell}Na_pv/6a2f Cl\n1 2 ! counts\n{mode}\n{rows}", "POSCAR")
    assert read(path).atoms == [ase.io.read(path)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.0", "1 2", "its scale"),
        ("0 4 0", "0 4", "fewer than three"),
        ("0.5 0.5 0.5", "0.5 x 0.5", "'x'"),
        ("Cs Cl", "Cs", "line of elements"),
        ("Cs Cl", "Cs Qq", "unknown element 'Qq'"),
        ("1 1", "1 2", "should have 3 atoms"),
        ("Direct", "", "Direct or Cartesian"),
    ],
)
def test_bad_poscar_gets_a_cause(write, read, old, new, cause):
    assert cause in read(write(POSCAR.format("a", "Cs Cl\n").replace(old, new), "POSCAR")).errors[0]


def test_each_chain_keeps_its_own_first_location_and_deuterium_is_hydrogen(write, read):
    other_chain = (
        "ATOM      5  D  BSER B   1       0.000   0.000   3.000  0.50 11.00           D\n"
        "ATOM      6  D  ASER B   1       0.000   0.000   4.000  0.50 11.00           D\n"
    )
    (atoms,) = read(write(PROTEIN.replace("ENDMDL", other_chain + "ENDMDL"), "a.pdb")).atoms
    assert (str(atoms.symbols), atoms.positions[3, 2]) == ("COCaH", 3)

import io

import ase.io
import numpy as np
import pytest

from pyhybrid.config import InputConfig
from pyhybrid.data import read_blocks
from pyhybrid.errors import InputError
from pyhybrid.sample import SAMPLE_PATH

FRAME = """2
Properties=species:S:1:pos:R:3:charge:R:1:forces:R:3 energy=-59455.14628 id=007
H 0 0 0 0.25 0 0 1
F 0 0 0.9 -0.25 0 0 -1
"""
COPPER = '1\nLattice="0 1.8 1.8 1.8 0 1.8 1.8 1.8 0" energy=-3.5\nCu 0 0 0\n'


@pytest.fixture
def block_of(write):
    return lambda content: next(read_blocks(write(content, "a.xyz"), InputConfig()))


@pytest.mark.parametrize(
    "content",
    [
        FRAME * 3,
        (FRAME + "\n") * 3,
        "\ufeff\n" + FRAME.replace("\n", "\r\n") * 3,
        FRAME.replace("0.25", "2.5*^-1").replace("-59455.14628", "-5.945514628*^4") * 3,
        FRAME.replace("energy=", "energy = ").replace(" id", " | id") * 3,
    ],
    ids=["clean", "blank lines", "windows", "mathematica", "spaced"],
)
def test_reads_as_the_clean_file(write, load, content):
    dataset = load(write(content, "a.extxyz"), "charge", "Energy")
    assert (dataset.graph_targets, dataset.atom_targets) == (["energy"], ["charge"])
    assert dataset.graphs.columns["graph_labels"].tolist() == [[-59455.14628]] * 3
    assert dataset.graphs.columns["atom_labels"].tolist() == [[0.25], [-0.25]] * 3
    assert dataset.names == ["007"] * 3


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (FRAME[: FRAME.index("F 0")], "should have 2 atoms, but has 1"),
        (FRAME + "H 1 1 1 0 0 0 0\n", "should have 2 atoms, but has 3"),
        (FRAME.replace(" 0 0 -1", ""), "too few columns"),
        (FRAME.replace("0.9", "x"), "'x'"),
        (FRAME.replace("0.9", "nan"), "coordinate nan"),
        (FRAME.replace("0.9", "0"), "same place"),
        (FRAME.replace("F ", "Qq "), "unknown element 'Qq'"),
        (FRAME.replace("pos:", "where:"), "no 'pos'"),
        (FRAME.replace("0.25", "inf"), "'charge' is '-inf'"),
        (FRAME.replace("-59455.14628", "failed"), "'energy' is 'failed'"),
        (COPPER.replace("1.8", "0"), "zero volume"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_bad_frame_is_skipped_in_the_middle_and_at_the_end(write, load, frame, cause):
    dataset = load(write(FRAME + frame + FRAME * 2 + frame, "a.xyz"), "energy", "charge")
    assert dataset.records.tolist() == [1, 3, 4]
    assert [(record, cause in text) for record, text in dataset.skipped] == [(2, True), (5, True)]


def test_keys_stay_as_written(block_of):
    block = block_of('1\nsmiles=[Na+] a="F/C=C\\F" b= c=1.50 pbc="F F F"\nNa 0 0 0\n1\n\nH 0 0 0')
    assert block.columns == {
        "smiles": ["[Na+]", ""],
        "a": ["F/C=C\\F", ""],
        "b": ["", ""],
        "c": ["1.50", ""],
    }
    assert [str(atoms.symbols) for atoms in block.atoms] == ["Na", "H"]


def test_layout_of_the_original_qm9_files(block_of):
    values = "\t".join(map(str, range(15)))
    block = block_of(f"1\ngdb 7\t{values}\nNe\t7.9254*^-6\t0\t0\t-0.5\n1.0\t2.0\n[Ne]\nInChI=1S\n")
    assert block.graphs.columns["positions"].tolist() == [[7.9254e-6, 0, 0]]
    assert (block.columns["mol_id"], block.columns["gap"]) == (["gdb_7"], ["7"])


def test_a_late_crystal_makes_the_set_periodic(write, load, small_blocks):
    graphs = load(write(FRAME * 2 + COPPER, "a.xyz"), "energy", "charge").graphs
    assert graphs.periodic
    assert graphs.columns["shifts"].any(1).tolist() == [False] * 4 + [True] * 42
    assert np.isnan(graphs.columns["atom_labels"][:, 0]).tolist() == [False] * 4 + [True]


def test_a_key_and_an_array_of_one_name_are_both_kept(write, load):
    dataset = load(write(FRAME.replace("id=", "charge=") * 3, "a.xyz"), "charge", "atom_charge")
    assert (dataset.graph_targets, dataset.atom_targets) == (["charge"], ["atom_charge"])


def test_refusals(write, load):
    with pytest.raises(InputError, match="'dipoles' has 3 values per atom"):
        load(write(FRAME.replace("forces", "dipoles") * 3, "a.xyz"), "dipoles")
    with pytest.raises(InputError, match="should start with a number of atoms"):
        load(write("smiles,y\n", "a.xyz"))
    with pytest.raises(InputError, match="record 2: 'forces' has 2 value"):
        load(write(FRAME + FRAME.replace("forces:R:3", "forces:R:2"), "a.xyz"))


def test_bundled_sample(load):
    dataset = load(SAMPLE_PATH, "g298", "mulliken")
    assert [len(split) for split in dataset.splits.values()] == [2400, 300, 300]
    assert dataset.graphs.columns["graph_labels"][0, 0] == -351.15982
    assert dataset.graphs.columns["atom_labels"][0, 0] == -0.382509
    assert dataset.graphs.geometric
    assert not dataset.graphs.periodic


@pytest.mark.parametrize(
    ("comment", "line"),
    [
        ("Properties=symbols:S:1:positions:R:3", "F 1 2 3"),
        ("Properties=numbers:I:1:pos:R:3", "9 1 2 3"),
        ("Properties=Z:R:1:pos:R:3", "9.0 1 2 3"),
        ("Properties=species:S:1:pos:R:3:Z:I:1", "X 1 2 3 9"),
        ("Properties=species:S:1:pos:R:3:", "F 1 2 3"),
        ("Properties=species:S:1:pos:R:3:fixed:L:1", "F 1 2 3 .TRUE."),
        ('Lattice="5 1 0 0 6 0 0 2 7" pbc=[True, False, True]', "F 1 2 3"),
        ('Lattice="5 1 0 0 6 0 0 2 7" pbc=[true, false, false]', "F 1 2 3"),
        ("Lattice={5 1 0 0 6 0 0 2 7} pbc='T T F'", "F 1 2 3"),
    ],
)
def test_awkward_frames_read_as_in_ase(block_of, comment, line):
    text = f"1\n{comment}\n{line}\n"
    assert block_of(text).atoms == [ase.io.read(io.StringIO(text), format="extxyz")]

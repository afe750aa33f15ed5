"""Files that would be misread in silence, or at a cost out of all proportion."""

import gzip
import shutil

import pytest

from pyhybrid.data.file_source import Files
from pyhybrid.data.folders import Folder
from pyhybrid.errors import InputError

CIF = """data_x
_band_gap {}
loop_
_atom_site_type_symbol
_atom_site_Cartn_x
_atom_site_Cartn_y
_atom_site_Cartn_z
He 0 0 0
"""
MOL = """


  1  0  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 C   0  0
M  END
"""


def frames(*comments):
    return "".join(f"1\n{comment}\nH 0 0 0\n" for comment in comments)


@pytest.fixture
def joined(write, read):
    path = write(frames(*(f"name={name} energy=9" for name in "abc")), "a.xyz")
    return lambda table: read(path, labels=str(write(table))).columns


@pytest.mark.parametrize(
    "header", ["Details,Values,\ncompound,pbe,hse\n", "id,gap,\n,pbe,hse\n", "x,y,z\nid,pbe,hse\n"]
)
def test_two_header_rows_are_refused(joined, header):
    with pytest.raises(InputError, match="two header rows"):
        joined(header + "a,1,2\nb,3,4\nc,5,6\n")


@pytest.mark.parametrize(("row", "first"), [(",eV", ""), ("a,failed", "failed"), ("z,NA", "")])
def test_a_row_of_units_or_a_record_with_text_is_no_header(joined, row, first):
    assert joined(f"id,gap\n{row}\nb,3\nc,5\n")["gap"] == [first, "3", "5"]


def test_a_table_replaces_a_column_that_differs_in_case(joined):
    columns = joined("id,Energy\na,1\nb,2\nc,3\n")
    assert columns == {"name": ["a", "b", "c"], "Energy": ["1", "2", "3"]}


def test_repeated_rows_do_not_differ_by_their_row_numbers(joined):
    assert joined(",id,y\n0,a,1\n1,a,1 \n2,b,2\n3,b,3\n")["y"] == ["1", "", ""]


def test_a_cifs_own_tag_yields_only_to_a_table_that_was_asked_for(write, read, tmp_path):
    for name, gap in {"a": 1, "b": 2, "c": "?"}.items():
        write(CIF.format(gap), f"set/{name}.cif")
    table = write("id,band_gap\na,7\nc,9\n", "set/gaps.csv")
    assert read(tmp_path / "set").columns["band_gap"] == ["1", "2", "9"]
    assert read(tmp_path / "set", labels=str(table)).columns["band_gap"] == ["7", "", "9"]


def test_a_table_beside_each_structure_does_not_cost_a_pass_each(write, read, monkeypatch):
    for i in range(60):
        write(frames(""), f"set/run{i}/geometry.xyz")
        write("step,energy\nfirst,1\n", f"set/run{i}/log.csv")
    table = write("id,y\nrun0,1.5\n", "set/z.csv")
    passes, records = [], Files._own_records
    monkeypatch.setattr(Files, "_own_records", lambda self: passes.append(1) or records(self))
    assert read(table.parent).columns["y"][0] == "1.5"
    assert len(passes) < 50


def test_a_copy_of_a_test_record_is_found_under_another_files_name(write, read, tmp_path):
    for value in range(3):
        write(frames(f"y={value}"), f"set/{value}.xyz")
    block = read(tmp_path / "set", test=str(write(frames("y=1"), "held.xyz")))
    assert block.errors == ["", "1.xyz: it is in the test set too", "", ""]
    with pytest.raises(InputError, match=r"all files of .*set are given for"):
        read(tmp_path / "set", test=str(tmp_path / "set"))


def test_files_that_are_left_out_are_not_opened(write, load, tmp_path):
    write(frames("y=1.5", "y=2.5", "y=3.5"), "set/a.xyz")
    (tmp_path / "set/WAVECAR").symlink_to(tmp_path / "purged")
    assert len(load(tmp_path / "set")) == 3


def test_a_damaged_first_file_is_one_skipped_record(write, read, tmp_path):
    write("not gzip", "set/a.sdf.gz")
    write(MOL, "set/b.sdf")
    assert read(tmp_path / "set").usable == [1]


def test_files_of_a_tar_that_are_read_side_by_side_are_decompressed_once(write, monkeypatch):
    for name in "ab":
        folder = write("1234567\n" * 50_000, f"set/{name}.csv").parent
    archive = Folder(folder / shutil.make_archive(folder, "gztar", folder))
    rewinds, rewind = [], gzip._GzipReader._rewind
    monkeypatch.setattr(gzip._GzipReader, "_rewind", lambda self: rewinds.append(rewind(self)))
    assert len(list(zip(*(file.lines() for file in archive.values()), strict=True))) == 50_000
    assert len(rewinds) <= 2


@pytest.mark.parametrize("number", ["8", "8.0", "8.000000000000000000e+00"])
def test_atomic_numbers_stand_for_symbols(write, read, number):
    assert str(read(write(f"1\n\n{number} 0 0 0\n", "a.xyz")).atoms[0].symbols) == "O"


@pytest.mark.parametrize(
    ("comment", "first", "second", "cause"),
    [
        ("Atoms. Timestep: 0", "1", "2", "LAMMPS numbered"),
        ("Atoms. Timestep: 0", "Si", "O", ""),
        ("", "CA", "CB", "protein's atom names"),
        ("", "CA", "O", ""),
        ("", "8.5", "O", "unknown element '8.5'"),
    ],
)
def test_what_is_no_element_is_not_taken_for_one(write, read, comment, first, second, cause):
    (error,) = read(write(f"2\n{comment}\n{first} 0 0 0\n{second} 0 0 2\n", "a.xyz")).errors
    assert cause in error if cause else not error


def test_joined_mol_files_do_not_count_as_one(write, read):
    assert "no line `$$$$`" in read(write(MOL + MOL, "a.sdf")).errors[0]
    assert read(write(f"{MOL}> <parent>\nM  END\n\n$$$$\n", "a.sdf")).errors == [""]


def test_a_pdb_with_an_empty_box_is_a_molecule(write, read):
    box = "CRYST1    0.000    0.000    0.000  90.00  90.00  90.00 P 1           1\n"
    atom = "ATOM      1  O   HOH A   1       0.000   0.000   0.000  1.00  0.00           O\n"
    block = read(write(box + atom, "a.pdb"))
    assert (block.errors, block.graphs.periodic) == ([""], False)


def test_a_list_per_edge_is_no_label_of_the_graph(write, read):
    line = '{"x": [0, 1], "edges": [[0, 1], [1, 0]], "edge_weight": [0.5, 0.5], "y": 2}'
    assert read(write(line, "a.jsonl")).columns == {"y": ["2"]}

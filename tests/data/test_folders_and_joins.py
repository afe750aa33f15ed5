import gzip
import io
import pickle
import shutil
import tarfile

import numpy as np
import pytest

from pyhybrid.config import InputConfig
from pyhybrid.data.blocks import build_block, record_blocks
from pyhybrid.data.sources import open_source
from pyhybrid.errors import InputError


def frame(comment=""):
    return f"2\n{comment}\nH 0 0 0\nF 0 0 0.9\n"


def labels(dataset):
    return np.nan_to_num(dataset.graphs.columns["graph_labels"][:, 0], nan=-1).tolist()


@pytest.fixture
def folder(write, tmp_path):
    write(frame("y=10"), "set/m10.xyz")
    write(gzip.compress(frame("y=2").encode()), "set/m2.xyz.gz")
    write(frame("y=30"), "set/more/m30.xyz")
    write("not a frame", "set/m3.xyz")
    write("", "set/m4.xyz")
    write("# About", "set/README.md")
    write(b"\0\5", "set/._m2.xyz")
    return tmp_path / "set"


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "xztar"])
def test_a_folder_or_an_archive(folder, load, tmp_path, packing):
    path = tmp_path / shutil.make_archive(tmp_path / "all", packing, folder) if packing else folder
    dataset = load(path)
    assert dict(zip(dataset.names, labels(dataset), strict=True)) == {"m2": 2, "m10": 10, "m30": 30}
    assert [cause for _, cause in dataset.skipped] == [
        "m3.xyz: the file should start with a number of atoms, not 'not a frame'",
        "m4.xyz: it is empty",
    ]
    assert "5 files of XYZ, 5 record(s)" in dataset.notes[0]
    assert dataset.notes[1] == "  left out 1 other file(s): README.md"
    assert load(path).notes == dataset.notes
    assert sorted(labels(load(path / "**/m*0.xyz", test_fraction=0))) == [10, 30]


def test_files_come_in_natural_order_and_a_change_is_seen(folder, load, write):
    assert labels(load(folder)) == [2, 10, 30]
    write(frame("y=11"), "set/m10.xyz")
    assert labels(load(folder)) == [2, 11, 30]


def test_blocks_of_records_can_go_to_another_process(folder):
    (records,) = record_blocks(open_source(folder, InputConfig()))
    assert records[0].item is None
    assert len(build_block(pickle.loads(pickle.dumps(records)), True, 5.0).graphs) == 3


def test_nothing_outside_an_archive_is_read_and_damage_is_named(tmp_path, write, read):
    outside, content = write(frame("y=0"), "outside.xyz"), frame("y=1").encode()
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for name in ("a.xyz", "../b.xyz"):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("c.xyz")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(link)
    assert read(tmp_path / "a.tgz").columns == {"file": ["a.xyz"], "y": ["1"]}
    with pytest.raises(InputError, match=r"b\.tgz (is cut short|cannot be read)"):
        read(write((tmp_path / "a.tgz").read_bytes()[:-60], "b.tgz"))


def test_a_tar_that_ends_between_two_files_is_refused(folder, tmp_path, write, read):
    content = (tmp_path / shutil.make_archive(tmp_path / "a", "tar", folder)).read_bytes()
    with tarfile.open(tmp_path / "a.tar") as archive:
        end = archive.getmember("./m3.xyz").offset
    with pytest.raises(InputError, match="cut short"):
        read(write(content[:end], "b.tar"))


def test_two_formats_are_not_mixed(folder, write, read):
    write("data_x", "set/m2.cif")
    with pytest.raises(InputError, match=r"several formats \(1 CIF, 5 XYZ\).*'.*set/\*\*/\*.cif'"):
        read(folder)


@pytest.mark.parametrize(
    "table",
    [
        "id,y\nc,3.5\na,1.5\nb,2.5\n",
        "\ufeffResults;\r\n\r\n ID ;y\r\nb;2,5\r\n;\r\nc ;3,5\r\na;1,5\r\nb;2,5\r\n",
        "row\ty\tfilename\n0\t3.5\tdata/c.xyz\n1\t2.5\tdata/b.xyz\n2\t1.5\tdata/a.xyz\n",
        "b,2.5\nc,3.5\na,1.5\n",
    ],
    ids=["clean", "spreadsheet", "paths", "no header"],
)
def test_labels_are_joined_by_name(write, load, tmp_path, table):
    for name in "abc":
        write(frame(), f"set/{name}.xyz")
    assert labels(load(tmp_path / "set", "y", labels=str(write(table)))) == [1.5, 2.5, 3.5]
    write(table, "set/labels.csv")
    assert labels(load(tmp_path / "set", "y")) == [1.5, 2.5, 3.5]


def test_missing_and_repeated_names_are_reported(write, load):
    path = write("".join(frame(f"CSD_code = {code} | y = 9") for code in "ABCAD"), "a.xyz")
    table = str(write("CSD_code;y\nD;4\nB;2\nB;3\nA;1\nE;5\n", "a.xyz.csv"))
    dataset = load(path, "y", labels=table)
    assert labels(dataset) == [1, -1, -1, 1, 4]
    assert dataset.notes[1:] == [
        "Joined a.xyz.csv by 'CSD_code'",
        "  1 record(s) have no row, so their labels are missing: C",
        "  1 name(s) have rows that differ, so their labels are missing: B",
        "  1 name(s) belong to several records, which share the row: A",
        "  1 row(s) name no record: E",
        "  1 column(s) replace the records' own: y",
    ]
    write("CSD_code;y\nD;7\n", "a.xyz.csv")
    assert labels(load(path, "y", labels=table))[4] == 7


def test_a_join_is_never_guessed(write, load, tmp_path):
    path = write("".join(frame(f"name={i}") for i in (1, 2, 3)), "set/a.xyz")
    with pytest.raises(InputError, match="never joined by order"):
        load(path, labels=str(write("code,y\na,1\nb,2\nc,3\n")))
    with pytest.raises(InputError, match="never joined by order"):
        load(path, labels=str(write(",y\n1,1\n2,2\n3,3\n")))
    table = str(write("old_id,new_id,y\n1,3,0.1\n2,2,0.2\n3,1,0.3\n"))
    with pytest.raises(InputError, match="'old_id' and 'new_id' both name records"):
        load(path, "y", labels=table)
    assert labels(load(path, "y", labels=table, join_column="new_id")) == [0.3, 0.2, 0.1]
    for name in ("one", "two"):
        write("name,y\n1,1\n", f"set/{name}.csv")
    with pytest.raises(InputError, match="several tables"):
        load(tmp_path / "set", "y")


def test_a_table_that_was_not_asked_for_only_adds(write, load):
    path = write("".join(frame(f"name={name} y=9") for name in "abc"), "a.xyz")
    for value in (5, 6):
        write(f"name,y,gap\na,1,{value}\n", "a.xyz.csv")
        assert labels(load(path, "y")) == [9, 9, 9]
        assert labels(load(path, "gap", test_fraction=0)) == [value, -1, -1]


def test_results_and_pictures_are_neither_data_nor_labels(write, load, tmp_path):
    write("smiles,y\nC,1.5\nCC,2.5\nCCC,3.5\n", "set/a.csv")
    write("smiles,y,pred_y,error\nC,1.5,1.4,\n", "set/out.csv")
    write("record,name,out_of_domain,y,pred_y\n1,C,,1.5,1.4\n", "set/run/test_predictions.csv")
    for name in ("run/config.yaml", "run/parity.png", "make.py", "report.html", "Thumbs.db"):
        write("x", f"set/{name}")
    dataset = load(tmp_path / "set")
    assert labels(dataset) == [1.5, 2.5, 3.5]
    assert "left out 6 other file(s)" in dataset.notes[1]
    path = write("".join(frame(f"name={name} y=9") for name in "abc"), "a.xyz")
    write("name,y,pred_y,error\na,9,8.5,\n", "a.xyz.csv")
    assert labels(load(path)) == [9, 9, 9]


def test_a_file_unpacked_beside_itself_is_not_read_twice(folder, write, read):
    write(frame("y=2"), "set/m2.xyz")
    with pytest.raises(InputError, match=r"both m2\.xyz and m2\.xyz\.gz"):
        read(folder)


def test_files_of_one_name_in_several_folders(write, load, tmp_path):
    files = ["a/1", "a/2", "b/1"]
    for name in files:
        write(frame(f"set={name[0]}"), f"set/{name}.xyz")
    table = str(write("path,y\nold\\b\\1.xyz,3.5\n./a/2.xyz,2.5\n/old/a/1.xyz,1.5\n"))
    for data, test in (("set", None), ("set/a", str(tmp_path / "set/b"))):
        assert labels(load(tmp_path / data, labels=table, test=test)) == [1.5, 2.5, 3.5]
    write("id,y\n1,1.5\n2,2.5\n")
    for data, test in (("set", None), ("set/a", str(tmp_path / "set/b"))):
        with pytest.raises(InputError, match=r"could mean .*a/1\.xyz or .*b/1\.xyz"):
            load(tmp_path / data, labels=table, test=test)


def test_the_column_that_names_most_records_is_the_key(write, load, tmp_path):
    for name, smiles in zip("abc", ("C", "OC", "NC"), strict=True):
        write(frame(f"name={name} smiles={smiles}"), f"set/{name}.xyz")
    table = str(write("smiles,code,y\nC,a,1.5\nCO,b,2.5\nCN,c,3.5\n"))
    assert labels(load(tmp_path / "set", labels=table)) == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("targets", [(), ("y",)])
def test_an_unknown_target_tells_of_a_table_that_was_not_joined(write, load, tmp_path, targets):
    write(frame(), "set/a.xyz")
    write("id,y,unit\na,1.5,Å\n".encode("cp1252"), "set/y.csv")
    with pytest.raises(InputError, match=r"Not joined: y\.csv is not UTF-8"):
        load(tmp_path / "set", *targets)

import bz2
import csv
import gzip
import lzma

import numpy as np
import pytest

from pyhybrid.config import InputConfig
from pyhybrid.data import read_blocks, write_table
from pyhybrid.errors import InputError

CLEAN = "smiles,y,note\nCCO,-59455.14628,a\nC,1.125,\nCC,2e-3,b\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "a.csv"),
        ("\ufeff" + CLEAN, "a.csv"),
        (SEMICOLONS, "a.csv"),
        (CLEAN.replace(",", "\t"), "a.tsv"),
        (CLEAN.replace("\n", "\r\n"), "a.txt"),
        (CLEAN.replace("\n", "\n\n,,\n"), "a.csv"),
        ("My SMILES; measured, 2024\n\n" + CLEAN, "a.csv"),
        (CLEAN.replace("smiles,y", " SMILES , Y "), "a.csv"),
        (CLEAN.replace("1.125,", "1.125").replace(",a", ",a,,"), "a.csv"),
        (CLEAN.replace("-5", "\N{MINUS SIGN}5").replace("e-3", "*^-3"), "a.csv"),
        (",smiles,y\n0,CCO,-59455.14628\n1,C,1.125\n2,CC,.002", "a.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0), "A.CSV.GZ"),
        (bz2.compress(CLEAN.encode()), "a.csv.bz2"),
        (lzma.compress(CLEAN.encode()), "a.csv.xz"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_reads_as_the_clean_file(write, load, content, name):
    dataset = load(write(content, name))
    assert dataset.graphs.columns["graph_labels"].tolist() == [[-59455.14628], [1.125], [0.002]]
    assert dataset.names == ["CCO", "C", "CC"]
    assert dataset.skipped == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("smiles,y\n", "no records"),
        ("smile,y\nC,1\n", "did you mean 'smile'"),
        ("smiles,y,y\nC,1,2\n", "2 columns are called 'y'"),
        ("SMILES,Smiles,y\nC,C,2\n", "both 'SMILES' and 'Smiles'"),
        ('smiles,y\nC,1\nCC,"2\nCCC,3\n', "line 3"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("smiles,y\nxx,1\n", "no usable record; record 1: 'xx'"),
        ('smiles,y\nC,5\nCC,"1,234"\nCCC,7\n', "record 2: 'y' is '1,234', which is ambiguous"),
        ("smiles;y\nC;0,5\nCC;1.234\n", "record 2: 'y' is '1.234', which is ambiguous"),
        ("smiles,y\nC,low\nCC,high\nCCC,1\n", "record 1: 'y' is 'low'.*mostly text"),
        ("smiles,y\nC,\nCC,\nCCC,\n", "'y' has no values"),
        ("smiles,y\nC,1\nCC,2\n", "2 usable record.*too few"),
        ("smiles,y,split\nC,1,0\nCC,2,1\n", "record 1: its split is '0'"),
    ],
)
def test_refusal_names_file_and_cause(write, load, content, message):
    with pytest.raises(InputError, match=rf"input\.csv.*{message}") as error:
        load(write(content), "y")
    assert "\n" not in str(error.value)


def test_unreadable_files(write, load, tmp_path):
    with pytest.raises(InputError, match="cut short"):
        load(write(gzip.compress(CLEAN.encode())[:-12], "a.csv.gz"))
    with pytest.raises(InputError, match="cannot be read"):
        load(write(CLEAN, "a.csv.gz"))
    with pytest.raises(InputError, match="known format"):
        load(write(CLEAN, "a.docx"))
    with pytest.raises(InputError, match="does not exist"):
        load(tmp_path / "missing.csv")


def test_decimal_commas_hold_for_later_blocks(write, load, small_blocks):
    dataset = load(write("mol;y\nC;0,5\nN;2\nO;1,234\n"), smiles_column="mol")
    assert dataset.graphs.columns["graph_labels"].tolist() == [[0.5], [2], [1.234]]


def test_bad_records_are_listed_and_the_splits_line_up(write, load, small_blocks):
    rows = "xx,1,train ,2,val C,>3,test N,4,TRAIN O,5,Valid F,inf,train S,NA,test P,8,9,train B,9,x"
    dataset = load(write("\n".join(["smiles,y,Split", *rows.split()])))
    assert dataset.records.tolist() == [4, 5, 7]
    assert {k: [dataset.names[i] for i in v] for k, v in dataset.splits.items()} == {
        "train": ["N"],
        "validation": ["O"],
        "test": ["S"],
    }
    np.testing.assert_array_equal(dataset.graphs.columns["graph_labels"], [[4], [5], [np.nan]])
    causes = {1: "'xx'", 2: "empty", 3: "'y' is '>3'", 6: "'inf'", 8: "4 cells", 9: "split is 'x'"}
    assert [record for record, _ in dataset.skipped] == list(causes)
    assert all(causes[record] in cause for record, cause in dataset.skipped)


def test_blocks_keep_every_row_as_written(write):
    (block,) = read_blocks(write("id,smiles\n007,CCO\nNA,xx\n 1.50,C\n"), InputConfig())
    assert block.columns == {"id": ["007", "NA", " 1.50"], "smiles": ["CCO", "xx", "C"]}
    assert [bool(error) for error in block.errors] == [False, True, False]
    assert block.graphs.node_counts.tolist() == [3, 1]


def test_written_text_stays_text_and_numbers_stay_whole(tmp_path):
    path = tmp_path / "out.csv"
    row = ["=1+1", "-1+1", "@a", "-1.5", "a,\n<b>", np.float64(-59455.146280000015), np.nan, None]
    write_table(path, ["+x"], [row])
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["'+x"],
            ["'=1+1", "'-1+1", "'@a", "-1.5", "a,\n<b>", "-59455.146280000015", "", ""],
        ]


def test_failed_write_keeps_the_older_table(write):
    path = write("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["x"], ([1 / x] for x in (1, 0)))
    assert path.read_text() == "old"

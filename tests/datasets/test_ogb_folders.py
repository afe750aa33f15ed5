import numpy as np
import publishers
import pytest
from publishers import SMILES, SPLITS, write_folder

from benchmarks.offline_ogb import import_ogb
from pyhybrid.data import graphs_from_items
from pyhybrid.errors import InputError


def assert_same_graphs(graphs, expected):
    np.testing.assert_array_equal(graphs.edges, expected.edges)
    np.testing.assert_equal(graphs.columns, expected.columns)


def test_molecules_are_those_of_their_smiles(tmp_path, block_of):
    (path := tmp_path / "pcba.zip").write_bytes(publishers.zipped(publishers.ogb_molecules(), "a/"))
    block = block_of(path)
    assert_same_graphs(block.graphs, graphs_from_items(SMILES, 5.0).graphs)
    assert block.columns["PCBA-2"][:3] == ["0", "", "1"]
    for split, indices in SPLITS.items():
        assert {block.columns["split"][i] for i in indices} == {split}


def test_a_smiles_that_rdkit_rejects_keeps_its_place(tmp_path, block_of):
    files = publishers.ogb_molecules()
    files["mapping/mol.csv.gz"] = files["mapping/mol.csv.gz"].replace(",CID", "(,CID")
    block = block_of(write_folder(tmp_path / "set", files))
    assert not any(block.errors)
    assert_same_graphs(block.graphs, graphs_from_items(SMILES, 5.0).graphs)


@pytest.mark.parametrize("make", [publishers.ogb_proteins, publishers.ogb_molecules])
def test_plain_graphs_are_those_that_ogb_reads(make, tmp_path, block_of, monkeypatch):
    monkeypatch.setattr("pyhybrid.data.readers.number_tables._CHUNK_ROWS", 3)
    files = make()
    files.pop("mapping/mol.csv.gz", None)
    folder = write_folder(tmp_path / "set", files)
    graphs = block_of(folder).graphs
    theirs = import_ogb("io.read_graph_raw").read_csv_graph_raw(str(folder / "raw"), True)
    assert graphs.node_counts.tolist() == [graph["num_nodes"] for graph in theirs]
    for index, graph in enumerate(theirs):
        ours, order = graphs.batch([index]), np.lexsort(graph["edge_index"])
        np.testing.assert_array_equal(ours["edge_index"], graph["edge_index"][:, order])
        np.testing.assert_array_equal(
            ours.get("edge_values", ours.get("edge_codes")), graph["edge_feat"][order]
        )
        np.testing.assert_array_equal(ours.get("node_codes"), graph["node_feat"])


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("raw/edge.csv.gz", lambda text: text[:-4], "edge.csv.gz has fewer rows"),
        ("raw/edge.csv.gz", lambda text: text + "0,1\n", "edge.csv.gz has more rows"),
        ("raw/edge.csv.gz", lambda text: text + "0,1,2\n", "Expected 2 fields"),
        ("raw/edge.csv.gz", lambda text: "a,b\n" + text, "row 1: expected integers, not 'a, b'"),
        ("raw/edge.csv.gz", None, "has no edge.csv"),
        ("raw/num-edge-list.csv.gz", lambda text: text + "1\n", "edges of another number"),
        ("raw/graph-label.csv.gz", lambda text: text[:-2], "has 15 rows, but there are 16"),
        ("raw/graph-label.csv.gz", lambda text: text + "1\n", "more rows than the 16"),
        ("split/species/test.csv.gz", lambda text: text + "0\n", "index 0 is in train and test"),
        ("split/species/test.csv.gz", lambda text: "-1\n", "the index -1"),
        ("split/other/test.csv.gz", lambda text: "1\n", "keep one"),
    ],
)
def test_files_that_do_not_line_up_are_refused(name, change, cause, tmp_path, block_of):
    files = publishers.ogb_proteins()
    text = files.pop(name, "")
    with pytest.raises(InputError, match=cause):
        block_of(write_folder(tmp_path / "set", files | ({name: change(text)} if change else {})))

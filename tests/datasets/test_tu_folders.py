import pytest
from publishers import table, write_folder, zipped

from pyhybrid.errors import InputError

# A path of three, a lone node and a pair. The edges of the last graph come first.
FILES = {
    "S_A.txt": "5, 6\n6, 5\n1, 2\n2, 1\n3, 2\n2, 3\n",
    "S_graph_indicator.txt": "1\n1\n1\n2\n3\n3\n",
    "S_graph_labels.txt": "-1\n1\n1\n",
    "S_graph_attributes.txt": "0.5, 1\n1.5, 2\n2.5, 3\n",
    "S_node_labels.txt": "3\n4\n3\n7.0\n4\n4e0\n",
    "S_node_attributes.txt": " 1, 2\n 3, 4\n 5, 6\n 7, 8\n 9, 10\n 11, 12\n",
    "S_edge_labels.txt": "2\n2\n0\n0\n1\n1\n",
    "S_edge_attributes.txt": "0.25\n0.25\n0.5\n0.5\n0.75\n0.75\n",
    "README.txt": "About S",
}


def test_labels_are_categories_and_attributes_quantities(tmp_path, block_of):
    block = block_of(write_folder(tmp_path / "S", FILES))
    assert block.columns == {
        "class": ["-1", "1", "1"],
        "y_0": ["0.5", "1.5", "2.5"],
        "y_1": ["1.0", "2.0", "3.0"],
    }
    batch = block.graphs.batch(range(3))
    assert batch["ptr"].tolist() == [0, 3, 4, 6]
    assert batch["edge_index"].tolist() == [[1, 0, 2, 1, 5, 4], [0, 1, 1, 2, 4, 5]]
    assert batch["node_codes"].ravel().tolist() == [3, 4, 3, 7, 4, 4]
    assert batch["node_values"].ravel().tolist() == list(range(1, 13))
    assert batch["edge_codes"].ravel().tolist() == [0, 0, 1, 1, 2, 2]
    assert batch["edge_values"].ravel().tolist() == [0.5, 0.5, 0.75, 0.75, 0.25, 0.25]


def test_a_zip_trains_and_predicts_the_publishers_classes(tmp_path, fit, predicted):
    files = {
        "P_A.txt": table([i, i + 1] for i in range(1, 40, 2)),
        "P_graph_indicator.txt": table(i // 2 + 1 for i in range(40)),
        "P_graph_labels.txt": table([1, 2, 5, 5] * 5),
    }
    (path := tmp_path / "P.zip").write_bytes(zipped(files, "P/"))
    run = fit(path)
    assert run.metrics["test"]["class"]["count"] == 2
    rows = predicted(run, path)
    assert [row["class"] for row in rows] == ["1", "2", "5", "5"] * 5
    assert {row["pred_class"] for row in rows} <= {"1", "2", "5"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("S_A.txt", "1, 2\n3, 4\n", "row 2: the edge joins two graphs"),
        ("S_A.txt", "0, 1\n", "row 1: a node is outside 1 to 6"),
        ("S_graph_indicator.txt", "1\n1\n2\n1\n3\n3\n", "row 4: graphs must be numbered"),
        ("S_graph_indicator.txt", "0\n0\n0\n1\n2\n2\n", "row 1: graphs must be numbered"),
        ("S_graph_labels.txt", "1\n1\n", "has 2 rows, but there are 3 graphs"),
        ("S_node_labels.txt", "1\n1.5\n1\n1\n1\n1\n", "row 2: expected integers"),
        ("T_graph_indicator.txt", "1\n", "both S and T"),
    ],
)
def test_faults_are_named(name, text, cause, tmp_path, block_of):
    with pytest.raises(InputError, match=cause):
        block_of(write_folder(tmp_path / "S", FILES | {name: text}))

import os
import shutil
from pathlib import Path

import adios2
import numpy as np
import pytest

import pyhybrid
from pyhybrid.config import InputConfig
from pyhybrid.data import load_dataset, prepare_store
from pyhybrid.errors import InputError


def write_store(path, engine="BP5", **sets):
    """As HydraGNN writes: each key's arrays joined along the one axis in which they differ."""
    adios = adios2.Adios()
    (io := adios.declare_io("test")).set_engine(engine)
    with adios2.Stream(io, str(path), "w") as stream:
        for name, graphs in sets.items():
            stream.write_attribute(f"{name}/ndata", np.array([len(graphs)]))
            for key in graphs[0]:
                arrays = [np.asarray(graph[key]) for graph in graphs]
                axis = int(np.ptp([array.shape for array in arrays], axis=0).argmax())
                counts = np.array([array.shape[axis] for array in arrays])
                stream.write_attribute(f"{name}/{key}/variable_dim", np.array([axis]))
                for suffix, values in {
                    "": np.ascontiguousarray(np.concatenate(arrays, axis)),
                    "/variable_count": counts,
                    "/variable_offset": counts.cumsum() - counts,
                }.items():
                    shape = values.shape
                    stream.write(f"{name}/{key}{suffix}", values, shape, [0] * len(shape), shape)
    return path


def chain(atoms, **more):
    rng = np.random.default_rng(atoms)
    return {
        "x": np.c_[np.resize([6, 8, 1], atoms), rng.normal(size=atoms)].astype("f4"),
        "pos": (np.arange(atoms)[:, None] + rng.random((atoms, 3)) / 4).astype("f4"),
        "edge_index": np.stack([np.arange(atoms - 1), np.arange(1, atoms)]),
        "pe": np.ones((atoms, 2), "f4"),
        "y": np.array([atoms / 2, atoms**2 + 0.5], "f4"),
        "smiles": np.frombuffer(f"é{atoms}".encode(), np.uint8),
    } | more


def three_sets(make=chain):
    sizes = {"trainset": range(2, 9), "valset": [3, 3], "testset": [5, 4]}
    return {name: list(map(make, atoms)) for name, atoms in sizes.items()}


@pytest.mark.parametrize("engine", ["BP4", "BP5"])
def test_structures_labels_and_splits(engine, tmp_path, block_of, monkeypatch):
    monkeypatch.setattr("pyhybrid.data.readers.hydragnn_store.CHUNK_GRAPHS", 3)
    sets = three_sets()
    store = write_store(tmp_path / "a.bp", engine, **sets)
    for source in store, Path(shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.bp")):
        block = block_of(source)
        assert block.columns["split"] == ["train"] * 7 + ["validation"] * 2 + ["test"] * 2
        graphs = [graph for part in sets.values() for graph in part]
        for record, graph in zip(block.records, graphs, strict=True):
            assert record.name == f"é{len(graph['x'])}"
            assert [float(record.columns[f"y_{i}"]) for i in (0, 1)] == graph["y"].tolist()
            np.testing.assert_equal(record.arrays, {"x_1": graph["x"][:, 1:]})
            np.testing.assert_array_equal(record.item.numbers, graph["x"][:, 0])
            np.testing.assert_array_equal(record.item.positions, graph["pos"])


@pytest.mark.parametrize("without", ["nothing", "pos"])
def test_a_column_of_x_is_a_target_and_no_input(without, tmp_path, fit, predicted):
    def store(name, scale):
        def make(atoms):
            graph = chain(atoms)
            graph["x"][:, 1] *= scale
            return {key: values for key, values in graph.items() if key != without}

        return write_store(tmp_path / name, **three_sets(make))

    run = fit(store("a.bp", 1), targets=["x_1", "y_0"])
    assert run.metrics["test"]["x_1"]["count"] == 9
    given, changed = (predicted(run, path) for path in (tmp_path / "a.bp", store("b.bp", -7)))
    assert len(given) == 11
    assert not any(row["error"] for row in given)
    assert given == changed


def test_y_loc_divides_y_into_graph_and_atom_targets(tmp_path, block_of, fit):
    def make(atoms):
        y = np.r_[atoms + 0.5, 7.5, np.arange(2 * atoms) / 4, np.arange(3 * atoms)]
        y_loc = np.array([[0, 2, 2 + 2 * atoms, 2 + 5 * atoms]])
        return chain(atoms, y=y[:, None], y_loc=y_loc)

    store = write_store(tmp_path / "a.bp", **three_sets(make))
    record = block_of(store).records[0]
    assert (record.columns["y_0"], record.columns["y_1"]) == ("2.5", "7.5")
    assert record.arrays["y_2"].tolist() == [[0], [0.5]]
    assert record.arrays["y_3"].tolist() == [[0.25], [0.75]]
    assert record.arrays["y_4"].tolist() == [[0, 1, 2], [3, 4, 5]]
    model = pyhybrid.load(fit(store, targets=["y_0", "y_2"]))
    assert (model.graph_targets, model.atom_targets) == (["y_0"], ["y_2"])


def test_graphs_of_one_size_without_elements(tmp_path, block_of):
    graph = chain(3, x=np.array([[0.0, 2], [0.5, 3], [1, 4]]), edge_attr=np.array([[0.5], [1.5]]))
    block = block_of(write_store(tmp_path / "a.bp", total=[graph, graph]))
    assert "split" not in block.columns
    assert block.graphs.layout == {"edge_values": 1}
    assert block.graphs.edges.tolist() == [[1, 0], [0, 1], [2, 1], [1, 2]] * 2
    assert list(block.records[1].arrays) == ["x_0", "x_1"]


def test_cells_are_periodic_as_the_store_says(tmp_path, block_of):
    graphs = [chain(2, cell=4 * np.eye(3), pbc=np.array(pbc)) for pbc in ([1, 1, 0], [0, 0, 0])]
    block = block_of(write_store(tmp_path / "a.bp", trainset=graphs))
    assert block.graphs.columns["pbc"].tolist() == [[1, 1, 0], [0, 0, 0]]
    lost = write_store(tmp_path / "b.bp", trainset=[chain(2, edge_shifts=np.ones((1, 3)))])
    assert "no cell" in block_of(lost).errors[0]


def test_another_programs_store_is_refused(tmp_path, block_of):
    with adios2.Stream(str(tmp_path / "a.bp"), "w") as stream:
        stream.write("temperature", np.zeros(3))
    with pytest.raises(InputError, match="HydraGNN's: it has no set of graphs"):
        block_of(tmp_path / "a.bp")


def test_a_store_that_lies_beside_other_data_is_left_out(tmp_path, block_of):
    (folder := tmp_path / "data").mkdir()
    write_store(folder / "a.bp", **three_sets())
    (folder / "h2.xyz").write_text("2\n\nH 0 0 0\nH 0 0 0.7\n")
    assert block_of(folder).graphs.node_counts.tolist() == [2]


def test_a_copy_that_is_cut_short_is_refused(tmp_path, block_of):
    store = write_store(tmp_path / "a.bp", **three_sets())
    (store / "data.0").write_bytes((store / "data.0").read_bytes()[:500])
    with pytest.raises(InputError, match=r"HydraGNN's: couldn't .* file \S*data\.0"):
        block_of(store)


@pytest.mark.parametrize(
    ("engine", "name"), [("BP5", "mmd.0"), ("BP5", "md.idx"), ("BP4", "md.idx")]
)
def test_metadata_that_are_cut_short_are_refused(engine, name, tmp_path, block_of):
    file = write_store(tmp_path / "a.bp", engine, **three_sets()) / name
    content = file.read_bytes()
    for size in (0, 8, 100, len(content) // 2):
        file.write_bytes(content[:size])
        with pytest.raises(InputError, match="cannot be read as HydraGNN's"):
            block_of(file.parent)


def test_reading_stores_leaves_nothing_in_tmp(tmp_path):
    def profiles():
        return set(Path("/tmp").glob(f"*_{os.getpid():x}_profiling.json"))

    before = profiles()
    source, store = write_store(tmp_path / "theirs.bp", **three_sets()), tmp_path / "ours.bp"
    prepare_store(source, store, InputConfig(), lambda kind: [])
    assert len(load_dataset(store, ["y_0"], lambda kind: [], InputConfig(), 0).graphs) == 11
    assert profiles() == before

"""Files of plain graphs, and stores."""

import contextlib
import io
import json
from pathlib import Path

import adios2
import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.io import read_tu_data
from torch_geometric.loader import DataLoader

from benchmarks.offline_ogb import import_ogb
from benchmarks.readers import generated
from benchmarks.readers.case import Case, Facts, our_graphs, our_structures
from pyhybrid.config import InputConfig
from pyhybrid.data import load_dataset, prepare_store
from pyhybrid.data.adios_files import open_adios

_BATCH = 128


def pyg_data(count: int) -> list[Data]:
    def data(graph: generated.RandomGraph) -> Data:
        edge_index, edge_attr = map(torch.tensor, graph.both_ways)
        x, y = torch.tensor(graph.x), torch.tensor([graph.y])
        return Data(x.float(), edge_index, edge_attr.float(), y)

    return list(map(data, generated.plain_graphs(count)))


def _write_json(folder: Path, count: int) -> Path:
    with (path := folder / "a.jsonl").open("w") as file:
        for graph in generated.plain_graphs(count):
            index, edge_attr = graph.both_ways
            arrays = {"x": graph.x, "edge_index": index, "edge_attr": edge_attr}
            print(
                json.dumps({k: v.tolist() for k, v in arrays.items()} | {"y": graph.y}), file=file
            )
    return path


def _read_json(path: Path) -> Facts:
    with path.open() as file:
        graphs = [{k: np.array(v) for k, v in json.loads(line).items()} for line in file]
    return [
        {"node_values": g["x"], "edge_counts": len(g["edge_attr"]), "y": g["y"], "_all": g}
        for g in graphs
    ]


def _write_tables(folder: Path, ending: str, tables: dict[str, list]) -> Path:
    folder.mkdir(exist_ok=True)
    for name, parts in tables.items():
        table = pd.DataFrame(np.concatenate(parts))
        table.to_csv(folder / f"{name}{ending}", header=False, index=False)
    return folder


def write_ogb(folder: Path, graphs: list[generated.RandomGraph]) -> Path:
    tables = {
        "edge": [g.edges for g in graphs],
        "edge-feat": [g.edge_attr for g in graphs],
        "node-feat": [g.x for g in graphs],
        "num-node-list": [[len(g.x)] for g in graphs],
        "num-edge-list": [[len(g.edges)] for g in graphs],
        "graph-label": [[g.y] for g in graphs],
    }
    return _write_tables(folder / "raw", ".csv.gz", tables).parent


def read_ogb(folder: Path) -> Facts:
    read = import_ogb("io.read_graph_raw").read_csv_graph_raw
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        graphs = read(folder / "raw", add_inverse_edge=True)
    y = pd.read_csv(folder / "raw/graph-label.csv.gz", header=None).to_numpy()
    facts = [
        {"node_values": g["node_feat"], "edge_counts": len(g["edge_feat"]), "_all": g}
        for g in graphs
    ]
    return [*facts, {"y": y}]


def _write_tu(folder: Path, count: int) -> Path:
    graphs = generated.plain_graphs(count)
    firsts = np.cumsum([1, *(len(g.x) for g in graphs[:-1])])
    tables = {
        "A_A": [g.both_ways[0].T + first for g, first in zip(graphs, firsts, strict=True)],
        "A_edge_attributes": [g.both_ways[1] for g in graphs],
        "A_node_attributes": [g.x for g in graphs],
        "A_graph_indicator": [[i] * len(g.x) for i, g in enumerate(graphs, 1)],
        "A_graph_attributes": [[g.y] for g in graphs],
    }
    return _write_tables(folder, ".txt", tables)


def _read_tu(folder: Path) -> Facts:
    data, slices, _ = read_tu_data(str(folder), "A")
    return [{"node_values": data.x, "edge_counts": slices["edge_index"].diff(), "y": data.y}]


def _write_hydragnn(folder: Path, count: int) -> Path:
    frames = generated.frames(count, 30, periodic=False)
    columns = {
        "x": [np.c_[frame.numbers, frame.arrays["q"]] for frame in frames],
        "pos": [frame.positions for frame in frames],
        "y": [np.array([frame.info["y"]]) for frame in frames],
    }
    with adios2.Stream(str(path := folder / "a.bp"), "w") as stream:
        stream.write_attribute("trainset/ndata", np.array([count]))
        for key, parts in columns.items():
            stream.write_attribute(f"trainset/{key}/variable_dim", np.array([0]))
            counts = np.array(list(map(len, parts)))
            slices = {"/variable_count": counts, "/variable_offset": counts.cumsum() - counts}
            for ending, values in {"": np.concatenate(parts).astype("f4"), **slices}.items():
                shape = values.shape
                stream.write(f"trainset/{key}{ending}", values, shape, [0] * len(shape), shape)
    return path


def _read_hydragnn(path: Path) -> Facts:
    """As HydraGNN preloads a set: whole arrays, and then a `Data` of each graph's slices."""
    with open_adios(path) as file:
        columns = [
            torch.from_numpy(file.read(f"trainset/{key}")).split(
                file.read(f"trainset/{key}/variable_count").tolist()
            )
            for key in ("x", "pos", "y")
        ]
    graphs = [Data(x=x, pos=pos, y=y) for x, pos, y in zip(*columns, strict=True)]
    return [{"numbers": g.x[:, 0], "x_1": g.x[:, 1], "positions": g.pos, "y": g.y} for g in graphs]


def _write_stores(folder: Path, count: int) -> Path:
    prepare_store(_write_json(folder, count), folder / "a.bp", InputConfig(), lambda kind: [])
    InMemoryDataset.save(pyg_data(count), str(folder / "a.pt"))
    return folder


def _our_batches(folder: Path) -> Facts:
    graphs = load_dataset(folder / "a.bp", ["y"], lambda kind: [], InputConfig(), seed=0).graphs
    return list(
        map(graphs.batch, np.array_split(np.arange(len(graphs)), -(-len(graphs) // _BATCH)))
    )


def _pyg_batches(folder: Path) -> Facts:
    (dataset := InMemoryDataset()).load(str(folder / "a.pt"))
    return [
        {"node_values": b.x, "graph_labels": b.y, "_all": b} for b in DataLoader(dataset, _BATCH)
    ]


CASES = (
    Case("{} graphs of JSON lines", 100, _write_json, our_graphs, {"json + numpy": _read_json}),
    Case(
        "{} graphs of an OGB folder",
        100,
        lambda folder, count: write_ogb(folder, generated.plain_graphs(count)),
        our_graphs,
        {"ogb": read_ogb},
    ),
    Case("{} graphs of a TU folder", 100, _write_tu, our_graphs, {"PyG": _read_tu}),
    Case(
        "{} structures of a HydraGNN store",
        300,
        _write_hydragnn,
        our_structures,
        {"ADIOS2 + PyG": _read_hydragnn},
    ),
    Case(
        "{} graphs of a store, in batches", 200, _write_stores, _our_batches, {"PyG": _pyg_batches}
    ),
)

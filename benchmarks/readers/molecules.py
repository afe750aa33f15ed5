"""Files of molecules, which become bond graphs."""

import functools
import pickle
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from rdkit import Chem
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.utils import from_rdmol, from_smiles

from benchmarks.offline_ogb import import_ogb
from benchmarks.readers import generated
from benchmarks.readers.case import Case, Facts, our_graphs
from benchmarks.readers.graphs import read_ogb, write_ogb
from pyhybrid.data.readers.zinc import ATOM_TYPES

smiles2graph = import_ogb("utils.mol").smiles2graph


def ogb_graphs(smiles: Iterable[str]) -> Facts:
    return [
        {"numbers": g["node_feat"][:, 0] + 1, "edge_counts": len(g["edge_feat"]), "_all": g}
        for g in map(smiles2graph, smiles)
    ]


def pyg_graphs(graphs: Iterable[Data]) -> Facts:
    return [{"numbers": g.x[:, 0], "edge_counts": g.num_edges, "_all": g} for g in graphs]


def _table(count: int) -> pd.DataFrame:
    return pd.DataFrame({"smiles": generated.smiles(count), "y": generated.labels(count)})


def _write_table(name: str, folder: Path, count: int) -> Path:
    table, path = _table(count), folder / name
    if path.suffix == ".parquet":
        table.to_parquet(path)
    elif path.suffix == ".smi":
        table.to_csv(path, sep=" ", header=False, index=False)
    else:
        table.to_csv(path, index=False)
    return path


def _tables(
    work: str, make: Callable[[Path, int], Path], read: Callable[[Path], pd.DataFrame]
) -> Case:
    def featurised(featurise: Callable[[Iterable[str]], Facts], path: Path) -> Facts:
        table = read(path)
        return [*featurise(table.pop("smiles")), dict(table.items())]

    featurisers = {"ogb": ogb_graphs, "PyG": lambda smiles: pyg_graphs(map(from_smiles, smiles))}
    baselines = {f"pandas + {n}": functools.partial(featurised, f) for n, f in featurisers.items()}
    return Case(work, 50, make, our_graphs, baselines)


def _write_pcqm4mv2(folder: Path, count: int) -> Path:
    _write_table("data.csv.gz", folder, count)
    train, valid = np.split(np.arange(count), [count * 9 // 10])
    torch.save({"train": train, "valid": valid}, folder / "split_dict.pt")
    return folder


def _read_pcqm4mv2(folder: Path) -> pd.DataFrame:
    torch.load(folder / "split_dict.pt", weights_only=False)
    return pd.read_csv(folder / "data.csv.gz")


def _write_drawings(folder: Path, count: int) -> Path:
    with Chem.SDWriter(path := folder / "a.sdf") as writer:
        for smiles, y in _table(count).itertuples(index=False):
            (mol := Chem.MolFromSmiles(smiles)).SetDoubleProp("y", y)
            writer.write(mol)
    return path


def _read_drawings(path: Path) -> Facts:
    mols = list(Chem.SDMolSupplier(path))
    return [*pyg_graphs(map(from_rdmol, mols)), {"y": [mol.GetDoubleProp("y") for mol in mols]}]


def _write_ogb_molecules(folder: Path, count: int) -> Path:
    table, graphs = _table(count), []
    for smiles, y in table.itertuples(index=False):
        graph = smiles2graph(smiles)
        edges, edge_attr = graph["edge_index"].T[::2], graph["edge_feat"][::2]
        graphs.append(generated.RandomGraph(graph["node_feat"], edges, edge_attr, y))
    (folder / "mapping").mkdir()
    table[["y", "smiles"]].to_csv(folder / "mapping/mol.csv.gz", index=False)
    return write_ogb(folder, graphs)


def _read_ogb_molecules(folder: Path) -> Facts:
    *graphs, labels = read_ogb(folder)
    return [*({"numbers": g.pop("node_values")[:, 0] + 1, **g} for g in graphs), labels]


def _write_zinc(folder: Path, count: int) -> Path:
    def entry(smiles: str, y: float) -> dict[str, torch.Tensor]:
        Chem.Kekulize(mol := Chem.MolFromSmiles(smiles), clearAromaticFlags=True)
        endings = {0: "", -1: "-", 1: "H3+"}
        types = [atom.GetSymbol() + endings[atom.GetFormalCharge()] for atom in mol.GetAtoms()]
        return {
            "atom_type": torch.tensor(list(map(ATOM_TYPES.index, types)), dtype=torch.int8),
            "bond_type": torch.tensor(Chem.GetAdjacencyMatrix(mol, useBO=True), dtype=torch.int8),
            "logP_SA_cycle_normalized": torch.tensor([y]),
        }

    entries = [entry(*row) for row in _table(count).itertuples(index=False)]
    for split, part in {"train": entries[:-2], "val": entries[-2:-1], "test": entries[-1:]}.items():
        (folder / f"{split}.pickle").write_bytes(pickle.dumps(part))
    return folder


def _read_zinc(folder: Path) -> Facts:
    """PyG's ZINC class would download the indices, and write what it has read."""
    graphs = []
    for split in ("train", "val", "test"):
        for entry in pickle.loads((folder / f"{split}.pickle").read_bytes()):
            index = entry["bond_type"].nonzero().T
            orders = entry["bond_type"][index[0], index[1]]
            graphs.append(
                Data(entry["atom_type"], index, orders, entry["logP_SA_cycle_normalized"])
            )
    data, slices = InMemoryDataset.collate(graphs)
    return [{"edge_counts": slices["edge_index"].diff(), "penalized_logp": data.y, "_all": data}]


CASES = (
    _tables("{} SMILES of a CSV", functools.partial(_write_table, "a.csv"), pd.read_csv),
    _tables("{} SMILES of Parquet", functools.partial(_write_table, "a.parquet"), pd.read_parquet),
    _tables(
        "{} SMILES of a .smi",
        functools.partial(_write_table, "a.smi"),
        functools.partial(pd.read_csv, sep=" ", names=["smiles", "name"]),
    ),
    _tables("{} molecules of PCQM4Mv2's folder", _write_pcqm4mv2, _read_pcqm4mv2),
    Case(
        "{} molecules of a 2D SDF", 30, _write_drawings, our_graphs, {"RDKit + PyG": _read_drawings}
    ),
    Case(
        "{} molecules of an OGB folder",
        100,
        _write_ogb_molecules,
        our_graphs,
        {"ogb": _read_ogb_molecules},
    ),
    Case("{} molecules of ZINC's pickles", 50, _write_zinc, our_graphs, {"PyG": _read_zinc}),
)

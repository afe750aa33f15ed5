"""Small data sets in their publishers' layouts, each as a dictionary of files by name."""

import gzip
import io
import pickle
import tarfile
import zipfile

import numpy as np
import torch
from rdkit import Chem

from benchmarks.offline_ogb import import_ogb

SMILES = [
    *("CCO", "c1cc[nH]c1", "CC(=O)[O-]", "C[NH3+]", "C", "CC#N", "c1ccccc1O", "FC=CF"),
    *("CCCO", "CCN", "C1CC1", "CSC", "CCCl", "OCCO", "CC(C)C", "CCC=O"),
]
# Not in order, as real splits are not.
SPLITS = {"train": [9, 0, 1, 2, 3, 4, 5, 6], "valid": [15, 7, 8, 10], "test": [11, 14, 12, 13]}


def table(rows):
    return "".join(",".join(map(str, np.atleast_1d(row))) + "\n" for row in rows)


def encoded(name, content):
    if isinstance(content, str):
        return gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
    return content


def write_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(encoded(name, content))
    return path


def zipped(files, top=""):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(top + name, encoded(name, content))
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def _ogb(graphs, labels, scheme):
    files = {
        "RELEASE_v1.txt": "",
        "raw/num-node-list.csv.gz": table(graph["num_nodes"] for graph in graphs),
        "raw/num-edge-list.csv.gz": table(len(graph["edge_feat"]) // 2 for graph in graphs),
        "raw/edge.csv.gz": "".join(table(graph["edge_index"].T[::2]) for graph in graphs),
        "raw/edge-feat.csv.gz": "".join(table(graph["edge_feat"][::2]) for graph in graphs),
        "raw/graph-label.csv.gz": table(labels),
    }
    return files | {f"split/{scheme}/{name}.csv.gz": table(rows) for name, rows in SPLITS.items()}


def ogb_molecules():
    """Three assays with gaps. The last has one class in the test set."""
    graphs = list(map(import_ogb("utils.mol").smiles2graph, SMILES))
    labels = [[i % 2, "" if i % 5 == 1 else i // 2 % 2, int(i < 3)] for i in range(len(SMILES))]
    rows = [
        [*row, smiles, f"CID{i}"]
        for i, (row, smiles) in enumerate(zip(labels, SMILES, strict=True))
    ]
    return _ogb(graphs, labels, "scaffold") | {
        "raw/node-feat.csv.gz": "".join(table(graph["node_feat"]) for graph in graphs),
        "mapping/mol.csv.gz": "PCBA-1,PCBA-2,PCBA-3,smiles,mol_id\n" + table(rows),
    }


def ogb_proteins():
    """No node features, seven floats per edge, and three classes."""
    graphs = list(map(import_ogb("utils.mol").smiles2graph, SMILES))
    rng = np.random.default_rng(0)
    for graph in graphs:
        graph["edge_feat"] = rng.random((len(graph["edge_feat"]) // 2, 7)).round(3).repeat(2, 0)
    return _ogb(graphs, [i % 3 for i in range(len(SMILES))], "species")


def saved(content):
    torch.save(content, buffer := io.BytesIO())
    return buffer.getvalue()


def pcqm4mv2():
    splits = {
        "train": range(9),
        "valid": [9, 10, 11],
        "test-dev": [12, 14],
        "test-challenge": [13, 15],
    }
    rows = [[i, smiles, 3 + i / 8 if i < 12 else ""] for i, smiles in enumerate(SMILES)]
    return {
        "raw/data.csv.gz": "idx,smiles,homolumogap\n" + table(rows),
        "split_dict.pt": saved({name: np.array(rows) for name, rows in splits.items()}),
    }


def zinc():
    codes = {"C": 0, "O": 1, "N": 2, "F": 3, "S": 5, "Cl": 6, "O-1": 7, "N+1": 10}

    def entry(index):
        mol = Chem.MolFromSmiles(SMILES[index])
        Chem.Kekulize(mol, clearAromaticFlags=True)
        types = [
            f"{a.GetSymbol()}{a.GetFormalCharge():+}".replace("+0", "") for a in mol.GetAtoms()
        ]
        return {
            "num_atom": mol.GetNumAtoms(),
            "atom_type": torch.tensor([codes[name] for name in types], dtype=torch.int8),
            "bond_type": torch.tensor(Chem.GetAdjacencyMatrix(mol, useBO=True)).to(torch.int8),
            "logP_SA_cycle_normalized": torch.tensor([index / 10]),
        }

    names = zip(("train", "val", "test"), SPLITS.values(), strict=True)
    return {f"{name}.pickle": pickle.dumps(list(map(entry, rows)), 3) for name, rows in names}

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
    """As the torch and numpy of the publishers' time wrote it."""
    torch.save(content, buffer := io.BytesIO(), _use_new_zipfile_serialization=False)
    return buffer.getvalue().replace(b"numpy._core", b"numpy.core")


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


def _chain(index):
    """The symbols and positions of a few atoms."""
    symbols = "CONH"[: 2 + index % 3]
    return [(s, 1.2 * i, 0.1 * index * (i % 2), 0.3 * i**2) for i, s in enumerate(symbols)]


def qm9():
    """Molecules 3 and 7 fail the check. Molecule 1 lies in the plane z = 0."""
    sdf = ""
    for index in range(16):
        atoms = _chain(index) if index else [("H", 0, 0, 0), ("F", 0.9, 0, 0)]
        sdf += f"gdb_{index + 1}\n  -OEChem-03231823243D\n\n"
        sdf += f"{len(atoms):3}  1  0     0  0  0  0  0  0999 V2000\n"
        sdf += "".join(f"{x:10.4f}{y:10.4f}{z:10.4f} {s:3} 0  0\n" for s, x, y, z in atoms)
        sdf += "  1  2  1  0  0  0  0\nM  END\n$$$$\n"
    rows = table([f"gdb_{i}", i / 10, -40.5 - i] for i in range(1, 17))
    failures = "2 molecules fail\n" + "text\n" * 7 + "====\n     3  CO  C.O\n     7  N  N\n====\n"
    return {"gdb9.sdf": sdf, "gdb9.sdf.csv": "mol_id,gap,g298\n" + rows}, failures


def tmqm():
    """The table is in another order than the frames."""
    files = dict.fromkeys([f"tmQM_X{part}.xyz.gz" for part in (1, 2, 3)], "")
    for index in range(15):
        atoms = [("Fe", -2, 0, 0), *_chain(index)]
        comment = f"CSD_code = CODE{index} | q = {index % 3 - 1} | S = 0 | MND = 1"
        lines = "".join(" ".join(map(str, atom)) + "\n" for atom in atoms)
        files[f"tmQM_X{index // 5 + 1}.xyz.gz"] += f"{len(atoms)}\n{comment}\n{lines}\n"
    rows = "".join(f"CODE{index};{-900.5 - index};{-index / 64}\n" for index in range(14, -1, -1))
    return files | {"tmQM_y.csv": "CSD_code;Electronic_E;Dispersion_E\n" + rows}


def arc_mof():
    cell = "".join(f"_cell_length_{axis} 6.0\n" for axis in "abc")
    tags = [
        f"_atom_site_{tag}" for tag in ("label", "type_symbol", "fract_x", "fract_y", "fract_z")
    ]
    header = f"data_mof\n{cell}loop_\n" + "\n".join([*tags, "_atom_type_partial_charge\n"])
    return {
        f"ARCMOF/DB0-m{index}_repeat.cif": header
        + "".join(
            f"{s}{i} {s} {x / 6} {y / 6} {z / 6} {i / 4 - index / 32}\n"
            for i, (s, x, y, z) in enumerate(_chain(index))
        )
        for index in range(12)
    }


def downloads():
    """All that the publishers serve, by the names that it is saved under."""
    molecules, failures = qm9()
    return {
        "qm9.zip": zipped(molecules),
        "uncharacterized.txt": failures,
        "molecules.zip": zipped(zinc(), "molecules/"),
        **{"train.index": "7,0,2,3,4\n", "val.index": "1,0\n", "test.index": "3,1\n"},
        **tmqm(),
        "ARCMOF_20241004.tar.gz": tarred(arc_mof()),
        "pcqm4m-v2.zip": zipped(pcqm4mv2(), "pcqm4m-v2/"),
        "ogbg_ppi_medium.zip": zipped(ogb_proteins(), "ogbg_ppi_medium/"),
        "pcba.zip": zipped(ogb_molecules(), "pcba/"),
    }

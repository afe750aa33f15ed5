import csv
import json

import ase.io
import numpy as np
import pytest
import torch
from ase.build import bulk
from numpy.testing import assert_allclose
from rdkit import Chem
from rdkit.Chem import AllChem
from torch_geometric.data import Data, InMemoryDataset

import pyhybrid
from pyhybrid.config import InputConfig
from pyhybrid.data import read_blocks
from pyhybrid.data.items import Items
from pyhybrid.errors import InputError


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def predict(command, tmp_path):
    def predict(run, data, name="out.csv", *options):
        out = tmp_path / name
        assert command("predict", run.path, "--data", data, "--out", out, *options) == (0, "")
        return out

    return predict


@pytest.fixture(scope="module")
def crystals():
    cells = [bulk("NaCl", "rocksalt", 5.2 + i / 10) for i in range(6)]
    for i, atoms in enumerate(cells):
        atoms.rattle(0.2, seed=i)
        atoms.arrays["q"] = np.array([0.5 + i / 20, -0.5 - i / 20])
    return cells


@pytest.fixture(scope="module")
def crystal_run(crystals, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return pyhybrid.fit(data=crystals, targets="q", epochs=2, layers=1, hidden=8, out=out)


def test_an_sdf_serves_models_of_bonds_and_of_structures(
    predict, molecule_run, structure_run, tmp_path
):
    mol = Chem.AddHs(Chem.MolFromSmiles("CCO"))
    AllChem.EmbedMolecule(mol, randomSeed=1)
    mol.SetProp("_Name", "=1+1")
    blocks = [Chem.MolToMolBlock(mol), "broken\n", Chem.MolToMolBlock(Chem.RemoveHs(mol))]
    (source := tmp_path / "a.sdf").write_text("> <a b>\nx\ny\n\n$$$$\n".join(blocks))
    first, broken, bare = rows_of(predict(molecule_run, source))
    expected = pyhybrid.load(molecule_run).predict("CCO")["logp"][0]
    assert_allclose([float(first["pred_logp"]), float(bare["pred_logp"])], expected, atol=1e-5)
    assert (first["title"], bool(broken["error"])) == ("'=1+1", True)

    first, broken, bare = ase.io.read(predict(structure_run, source, "out.xyz"), ":")
    assert (first.arrays["pred_mulliken"].shape, first.info["a_b"]) == ((9,), "x y")
    assert (len(broken), "lack its hydrogens" in bare.info["error"]) == (0, True)
    (block,) = read_blocks(predict(structure_run, source, "out.cif"), InputConfig())
    assert (block.usable, block.graphs.periodic) == ([0, 2], False)
    assert_allclose(block.atoms[0].positions, first.positions, atol=1e-6)
    assert_allclose(float(block.columns["pred_gap"][0]), first.info["pred_gap"])


def test_a_model_trained_without_hydrogens_refuses_them(fit, frames):
    whole = ase.io.read(frames, ":12")
    bare = [atoms[atoms.numbers > 1] for atoms in whole]
    with pytest.raises(InputError, match="element H was not seen"):
        pyhybrid.load(fit(data=bare, targets="gap", epochs=1)).predict(whole[0])


@pytest.mark.parametrize("name", ["out.cif", "out.zip", "out.xyz.gz"])
def test_atom_results_come_back_with_their_structures(
    predict, crystal_run, crystals, tmp_path, name
):
    (folder := tmp_path / "in").mkdir()
    for i in (0, 2):
        ase.io.write(folder / f"salt {i}.cif", crystals[i])
    (folder / "salt 1.cif").write_text("data_x\n_cell_length_a 1\n")
    expected = pyhybrid.load(crystal_run).predict([crystals[0], crystals[2]])["q"]
    predict(crystal_run, folder, name)
    (block,) = read_blocks(predict(crystal_run, folder, name), InputConfig())
    assert [record.name.replace(" ", "_") for record in block.records] == [
        f"salt_{i}" for i in range(3)
    ]
    assert block.usable == [0, 2]
    for i, charges in zip((0, 2), expected, strict=True):
        assert_allclose(block.records[i].arrays["pred_q"][:, 0], charges, atol=1e-5)
        assert_allclose(
            block.atoms[i].get_distance(0, 1, mic=True),
            crystals[i].get_distance(0, 1, mic=True),
            1e-6,
        )


def test_ase_reads_the_cif_and_a_left_handed_cell_is_not_mirrored(predict, crystal_run, tmp_path):
    positions = [[0, 0, 0], [2, 0, 0], [0, 2.2, 0], [0, 0, 2.4]]
    atoms = ase.Atoms("NaCl3", positions, cell=[[0, 9, 0], [8, 0, 0], [1, 0, 7]], pbc=True)
    ase.io.write(tmp_path / "a.xyz", atoms)
    written = ase.io.read(predict(crystal_run, tmp_path / "a.xyz", "a.cif"), store_tags=True)
    arms = written.get_distances(0, [1, 2, 3], mic=True, vector=True)
    assert_allclose(np.linalg.det(arms), 2 * 2.2 * 2.4)
    expected = pyhybrid.load(crystal_run).predict(atoms)["q"][0]
    assert_allclose(written.info["_atom_site_pred_q"], expected, atol=1e-6)


def test_a_store_gives_what_its_file_gives(
    command, predict, molecule_run, structure_run, frames, tmp_path
):
    (table := tmp_path / "a.csv").write_text("smiles,n\nxx,1\nCCO,2\nyy,3\nCCC,4\n")
    store = tmp_path / "a.bp"
    for run, source in ((molecule_run, table), (structure_run, frames)):
        assert command("prepare", "--data", source, "--out", store) == (0, "")
        for row, stored in zip(*(rows_of(predict(run, d)) for d in (source, store)), strict=True):
            keys = [key for key in row if key.startswith(("pred_", "error")) or key == "smiles"]
            keys = ["error"] if row["error"] else keys
            assert [row[key] for key in keys] == [stored[key] for key in keys]
    written, given = ase.io.read(predict(structure_run, store, "a.xyz")), ase.io.read(frames)
    assert_allclose(written.positions, given.positions)
    assert_allclose(written.arrays["mulliken"], given.arrays["mulliken"])
    command("prepare", "--data", frames, "--out", store, "--set", "input.cutoff=3")
    for run, message in ((structure_run, "cutoff 3.0"), (molecule_run, "does not suit")):
        assert (
            message in command("predict", run.path, "--data", store, "--out", tmp_path / "b.csv")[1]
        )


@pytest.mark.parametrize("name", ["a.csv", "a.xyz", "a.cif", "a.zip", "a.csv.gz"])
def test_an_unrelated_file_is_never_replaced(
    command, predict, structure_run, frames, tmp_path, name
):
    (out := tmp_path / name).write_text("smiles,error\nC,0.1\n")
    status, errors = command("predict", structure_run.path, "--data", frames, "--out", out)
    assert (status, "`predict` did not write it" in errors) == (1, True)
    assert out.read_text() == "smiles,error\nC,0.1\n"
    out.write_text("")
    for _ in range(2):
        predict(structure_run, frames, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "smiles,pred_y,error\r\nC,0.5,\r\n"),
        ("a.xyz", '1\nProperties=species:S:1:pos:R:3 "pred_band gap"=1 pbc="F F F"\nH 0 0 0\n'),
        ("a.xyz", '0\nProperties=species:S:1:pos:R:3 error="it has no atoms" pbc="F F F"\n'),
    ],
)
def test_a_result_of_the_first_release_is_replaced(
    predict, structure_run, frames, tmp_path, name, text
):
    (tmp_path / name).write_text(text)
    assert "pred_gap" in predict(structure_run, frames, name).read_text()


def test_results_do_not_become_input(command, predict, structure_run, frames, tmp_path):
    (folder := tmp_path / "set").mkdir()
    ase.io.write(folder / "a.xyz", ase.io.read(frames, ":2"))
    for data in (folder, folder / "*.xyz", folder / "**/*.xyz"):
        _, errors = command(
            "predict", structure_run.path, "--data", data, "--out", folder / "b.xyz"
        )
        assert "would be read as part of" in errors
    for _ in range(2):
        assert len(rows_of(predict(structure_run, folder, "set/b.csv"))) == 2


def test_a_result_with_two_lines_in_a_heading_is_replaced(predict, molecule_run, tmp_path):
    (source := tmp_path / "a.csv").write_text('smiles,"mass\n(g)"\nCC,1\n')
    for _ in range(2):
        assert len(rows_of(predict(molecule_run, source, "b.csv"))) == 1


def test_tables_and_test_files_through_the_commands(command, predict, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    smiles = ["C" * n for n in range(2, 9)]
    (tmp_path / "a.smi").write_text("\n".join(smiles[:5]))
    (tmp_path / "b.smi").write_text("\n".join(smiles[5:]))
    rows = (f"{s},{len(s) / 3},{len(s) % 2}\n" for s in reversed(smiles))
    (tmp_path / "y.csv").write_text("smiles,y,odd\n" + "".join(rows))
    options = "--target y --epochs 1 --hidden 8 --out run --set input.extra=odd"
    given = "--data a.smi --test b.smi --labels y.csv"
    assert command("train", *given.split(), *options.split()) == (0, "")
    monkeypatch.chdir("run")
    assert command("train", "--out", ".", "--resume", "--epochs", 2) == (0, "")
    options = "--data ../b.smi --labels ../y.csv --out out.csv"
    assert command("predict", ".", *options.split()) == (0, "")
    assert [(row["odd"], row["error"]) for row in rows_of(tmp_path / "run/out.csv")] == [
        ("1", ""),
        ("0", ""),
    ]
    assert "pattern in quotes" in command("train", "c.yaml", "--data", "a", "../b.smi")[1]


def chain(nodes, **more):
    edges = torch.stack([torch.arange(nodes - 1), torch.arange(1, nodes)])
    x = torch.arange(nodes)[:, None] % 2
    return Data(x=x, edge_index=edges, y=torch.tensor([nodes / 3]), **more)


def test_pyg_datasets_by_split_and_json_lines(fit, predict, tmp_path):
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate([chain(n) for n in range(2, 10)])
    run = fit(data={"train": dataset[:5], "val": dataset[5:6], "test": dataset[6:]})
    assert len(rows_of(run.path / "test_predictions.csv")) == 2
    graph = {"x": [0, 1, 0], "edges": [[0, 1], [1, 2]]}
    (source := tmp_path / "a.jsonl").write_text(json.dumps(graph))
    (row,) = rows_of(predict(run, source))
    assert_allclose(float(row["pred_y"]), pyhybrid.load(run).predict(chain(3))["y"], atol=1e-6)


def test_positions_are_never_ignored_silently(fit):
    graphs = [chain(n, pos=torch.arange(3.0 * n).reshape(n, 3)) for n in range(2, 8)]
    with pytest.raises(InputError, match="`pos` but no `z`"):
        fit(data=[Data(x=graph.x, pos=graph.pos, y=graph.y) for graph in graphs])
    assert "`pos` is no geometry" in Items.of(graphs, InputConfig()).notes()[0]
    model = pyhybrid.load(fit(data=graphs))
    assert model.predict(graphs[2])["y"] == model.predict(chain(4))["y"]
    for graph in graphs:
        graph.atomic_numbers = torch.full([graph.num_nodes], 6.0)
    assert pyhybrid.load(fit("other", data=graphs)).model.profile.geometric

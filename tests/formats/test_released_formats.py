"""Files of every released format version must keep opening. Never regenerate these."""

import shutil
from pathlib import Path

import ase.build
import pytest
import torch

import pyhybrid
from pyhybrid.checkpoint import read_checkpoint
from pyhybrid.data import graphs_from_items
from pyhybrid.deploy import torchscript

FOLDER = Path(__file__).parent
# Tiny models of the QM9 sample's gap: an input, and the prediction when they were written.
MODELS = {
    "pna": ("CCCO", 0.2590555768698657),
    "painn": (ase.build.molecule("CH3CH2OH"), 0.23130935659257407),
}


@pytest.mark.parametrize("conv", MODELS)
def test_version_1_checkpoints_and_exports_predict_as_they_did(conv):
    item, expected = MODELS[conv]
    checkpoint = pyhybrid.load(FOLDER / f"{conv}_checkpoint_1.pt")
    export = torchscript.load(FOLDER / f"{conv}_export_1.pt")
    assert checkpoint.predict(item)["gap"][0] == pytest.approx(expected, abs=1e-6)
    batch = graphs_from_items([item], cutoff=5.0).graphs.batch([0])
    assert export(batch)["gap"].item() == pytest.approx(expected, abs=1e-6)


def test_version_3_models_predict_as_they_did():
    """With rings, walks and pooling; and with bounded vectors, through forces."""
    item, atoms = "CC1CC1", ase.build.molecule("CH3CH2OH")
    batch = graphs_from_items([item], cutoff=5.0).graphs.batch([0])
    gaps = [
        torchscript.load(FOLDER / f"{x}_export_1.pt")(batch)["gap"] for x in ("additions", "pools")
    ]
    for gap in (*gaps, pyhybrid.load(FOLDER / "additions_checkpoint_3.pt").predict(item)["gap"]):
        assert gap.item() == pytest.approx(0.2663423, abs=1e-6)
    batch = graphs_from_items([atoms], cutoff=5.0).graphs.batch([0])
    exported = torchscript.load(FOLDER / "bounded_forces_export_1.pt")(batch)["forces"]
    (loaded,) = pyhybrid.load(FOLDER / "bounded_checkpoint_3.pt").predict(atoms)["forces"]
    for forces in (exported, loaded):
        assert forces[1, 0].item() == pytest.approx(0.1783426, abs=1e-6)


@pytest.mark.parametrize("name", ["run_1", "run_3"])
def test_a_run_folder_of_each_version_resumes(name, tmp_path):
    folder, store = shutil.copytree(FOLDER / name, tmp_path / "run"), FOLDER.parent / "data"
    first_epoch = read_checkpoint(folder / "last.pt")["state"]["history"][0]
    run = pyhybrid.fit(data=store / "version_1.bp", out=folder, resume=True, epochs=3)
    assert run.metrics["epochs"] == 3
    assert read_checkpoint(folder / "last.pt")["state"]["history"][0] == first_epoch


@pytest.mark.parametrize(
    ("name", "energy", "force"),
    [("committee", 1.253108, -0.0156942), ("dimenet", -0.397759, -0.0001162)],
)
def test_exports_with_forces_still_find_their_backward_operators(name, energy, force):
    atoms = ase.build.bulk("CuAu", "rocksalt", a=5.0)
    atoms.positions[1, 0] += 0.1
    batch = graphs_from_items([atoms], cutoff=3.5).graphs.batch([0])
    ones = torch.ones(2, dtype=torch.float64)
    batch |= {"numbers": batch["numbers"].long(), "owned": ones, "inverse_volume": ones[:1]}
    export = torchscript.load(FOLDER / f"{name}_forces_export_1.pt")
    results = [export(batch), export.evaluate(batch)]
    if name == "committee":
        results.append(pyhybrid.load(FOLDER / "committee_checkpoint_2.pt").committee(batch))
        assert results[-1]["energy_upper"].item() == pytest.approx(2.817864, abs=1e-5)
    for result in results:
        assert result["energy"].item() == pytest.approx(energy, abs=1e-5)
        assert result["forces"][1, 0].item() == pytest.approx(force, abs=1e-6)

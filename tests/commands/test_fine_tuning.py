import csv

import ase.io
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import pyhybrid
from pyhybrid.errors import InputError
from pyhybrid.training.inheritance import with_inherited

STILL = {"learning_rate": 1e-12}  # so that a run ends with the weights that it starts from
KNOWN = ["CCO", "c1ccccc1", "CC(F)CN", "CC=CC"]


@pytest.fixture
def new_table(table, tmp_path):
    """The old molecules under another target, with new elements, bonds and an extra input."""
    smiles = [line.split(",")[0] for line in table.read_text().splitlines()[1:40]]
    smiles += ["CCl", "C#N", "CCBr", "BrC#CCl"] * 8
    rows = [f"{s},{len(s) + 0.5},{i % 4}" for i, s in enumerate(smiles + KNOWN * 3)]
    (path := tmp_path / "new.csv").write_text("\n".join(["smiles,size,t", *rows]))
    return path


def embeddings(run, **options):
    return pyhybrid.load(run).predict(KNOWN, embeddings=True, **options)["embedding"]


@pytest.mark.parametrize("conv", ["pna", "gat", "gine", "cgcnn"])
def test_the_trunk_carries_over_to_new_elements_bonds_and_inputs(fit, new_table, tmp_path, conv):
    old = fit("old", conv=conv, scheme=4 if conv == "pna" else 1, epochs=1)
    settings = {"targets": ["size"], "input": {"extra": "t"}, "epochs": 1, "training": STILL}
    new = pyhybrid.fit(data=new_table, start_from=old, out=tmp_path / "new", **settings)
    assert_allclose(embeddings(new, inputs={"t": 3}), embeddings(old), atol=1e-5)
    assert np.isfinite(pyhybrid.load(new).predict("BrC#CCl", inputs={"t": 3})["size"]).all()


def test_a_target_of_the_same_name_keeps_its_head(structure_run, frames, tmp_path):
    settings = {"targets": ["gap", "homo", "mulliken"], "epochs": 1, "training": STILL}
    new = pyhybrid.fit(data=frames, start_from=structure_run, out=tmp_path, **settings)
    atoms = ase.io.read(frames, 5)
    before, after = (pyhybrid.load(run).predict(atoms) for run in (structure_run, new))
    for name in ("gap", "mulliken"):
        assert_allclose(after[name], before[name], atol=1e-6)


def test_an_old_target_keeps_its_readout_and_learns_at_a_lower_rate(fit, tmp_path):
    for name, labels in {"sizes": range(1, 21), "flat": [5, 5.5] * 10}.items():
        rows = [f"{'C' * n},{y + 0.1}" for n, y in enumerate(labels, 1)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["smiles,y", *rows]))
    old = fit("old", data=tmp_path / "sizes.csv", targets="y", epochs=1)
    for number, (target, readout, rate) in enumerate(
        [("y", "sum", 0.0015), ({"name": "y", "unit": "eV"}, "mean", 0.005)]
    ):
        new = fit(str(number), data=tmp_path / "flat.csv", targets=target, start_from=old, epochs=1)
        model = pyhybrid.load(new).model
        assert (model.profile.targets[0].readout, model.config.pooling) == (readout, True)
        assert new.config.training.learning_rate == pytest.approx(rate)


def test_the_same_data_keep_their_test_set(fit, new_table):
    old = fit("old", seed=7, epochs=1, input={"test_fraction": 0.25, "validation_fraction": 0.2})
    for given in ({"data": new_table}, {"data": old.config.data, "input.split": "random"}):
        assert "input.test_fraction" not in with_inherited(given, str(old.path))
    new = fit("new", start_from=old.path / "best.pt", epochs=1)
    before, after = (
        [line.split(",")[0] for line in (run.path / "test_predictions.csv").read_text().split()]
        for run in (old, new)
    )
    assert before == after


def test_forces_do_not_inherit_encoders_that_jump(structure_run, frames, tmp_path):
    structures = ase.io.read(frames, ":")
    for atoms in structures:
        atoms.arrays["push_force"] = atoms.positions.mean(0) - atoms.positions
    settings = {"targets": ["g298", "push_force"], "epochs": 1, "training": {"freeze": True}}
    new = pyhybrid.fit(data=structures, start_from=structure_run, out=tmp_path, **settings)
    assert new.metrics["encoders"] == ["chemical"]


def test_a_frozen_trunk_stays_while_the_rest_learns_and_resumes(
    command, molecule_run, new_table, tmp_path
):
    options = ["train", "--from", molecule_run.path, "--freeze", "--data", new_table]
    options += ["--target", "size", "--batch-size", 8]
    assert command(*options, "--epochs", 6, "--out", tmp_path / "whole") == (0, "")
    for epochs in (2, 6):
        assert command(*options, "--epochs", epochs, "--out", tmp_path / "parts", "--resume") == (
            0,
            "",
        )
    old, whole, parts = (
        pyhybrid.load(run).model for run in (molecule_run, tmp_path / "whole", tmp_path / "parts")
    )
    torch.testing.assert_close(whole.blocks.state_dict(), old.blocks.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(parts.state_dict(), whole.state_dict())
    with (tmp_path / "whole" / "history.csv").open() as file:
        losses = [float(row["train_loss"]) for row in csv.DictReader(file)]
    assert losses[-1] < losses[0]


def test_what_does_not_fit_the_old_model_is_refused(
    command, molecule_run, structure_run, table, frames, tmp_path
):
    of_molecules = ["--from", molecule_run.path, "--data", table]
    of_structures = ["--from", structure_run.path, "--data", frames, "--target", "gap"]
    for options, message in [
        ([*of_molecules, "--hidden", 32], "has model.hidden = 16, not 32"),
        (
            [*of_molecules[:2], *of_structures[2:]],
            "trained on molecules, not on struc",
        ),
        ([*of_structures, "--set", "input.cutoff=4"], "with a cutoff of 5.0 Å, not"),
        (["--from", tmp_path, "--data", table], "is not a run folder"),
        (["--freeze", "--data", table], "--freeze needs --from"),
    ]:
        status, error = command("train", *options, "--out", tmp_path / "run")
        assert status == 1 and message in error
    with pytest.raises(InputError, match="single, new models"):
        pyhybrid.tune(data=table, start_from=molecule_run, out=tmp_path / "search")


def test_predict_writes_embeddings(command, molecule_run, tmp_path):
    (source := tmp_path / "in.csv").write_text("\n".join(["smiles", "xx", *KNOWN]))
    options = ["--data", source, "--out", tmp_path / "out.csv", "--embeddings"]
    assert command("predict", molecule_run.path, *options) == (0, "")
    with (tmp_path / "out.csv").open() as file:
        bad, *rows = csv.DictReader(file)
    written = [[float(row[f"pred_embedding_{i}"]) for i in range(16)] for row in rows]
    assert bad["pred_embedding_0"] == "" and len(np.unique(written, axis=0)) == len(KNOWN)
    assert_allclose(written, embeddings(molecule_run), atol=1e-6)
    renumbered = pyhybrid.load(molecule_run).predict("OCC", embeddings=True)["embedding"]
    assert_allclose(renumbered, written[:1], atol=1e-5)


def test_tensorboard_shows_the_history_once_after_resuming(fit):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    fit(epochs=2, training={"tensorboard": True})
    run = fit(epochs=4, resume=True)
    events = EventAccumulator(str(run.path / "tensorboard")).Reload().Scalars("validation_loss")
    with (run.path / "history.csv").open() as file:
        losses = [float(row["validation_loss"]) for row in csv.DictReader(file)]
    assert [event.step for event in events] == [1, 2, 3, 4]
    assert_allclose([event.value for event in events], losses, rtol=1e-6)

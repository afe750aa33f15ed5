import csv
import errno
import json
import os

import ase.io
import numpy as np
import pytest
import torch

import pyhybrid
from pyhybrid.checkpoint import read_checkpoint
from pyhybrid.errors import InputError
from pyhybrid.training import loop
from pyhybrid.training.trainer import Trainer


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def weights(run, name="last.pt"):
    return read_checkpoint(run.path / name)["model"]["weights"]


def assert_same_weights(first, second):
    for name in ("last.pt", "best.pt"):
        torch.testing.assert_close(weights(first, name), weights(second, name), rtol=0, atol=0)


def test_a_run_learns_and_reports_its_best_weights(molecule_run):
    folder = molecule_run.path
    metrics = json.loads((folder / "metrics.json").read_text())
    tested = rows(folder / "test_predictions.csv")
    labels = np.array([float(row["logp"]) for row in tested])
    errors = pyhybrid.load(folder).predict([row["name"] for row in tested])["logp"] - labels
    assert metrics == molecule_run.metrics
    assert metrics["test"]["logp"]["mae"] == pytest.approx(np.abs(errors).mean(), rel=1e-4)
    assert metrics["test"]["logp"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)
    assert np.abs(errors).mean() < 0.25 * labels.std()
    assert metrics["parameters"] == sum(weight.numel() for weight in weights(molecule_run).values())
    assert len(rows(folder / "history.csv")) == 25
    for plot in ("learning_curve.png", "parity.png"):
        assert (folder / plot).read_bytes().startswith(b"\x89PNG")


def test_readouts_suit_extensive_and_intensive_targets(structure_run):
    targets = pyhybrid.load(structure_run).model.profile.graph_targets
    assert {target.name: target.readout for target in targets} == {"g298": "sum", "gap": "mean"}
    assert structure_run.metrics["test"]["g298"]["mae"] < 0.2  # of a spread of 40 hartree
    assert structure_run.metrics["test"]["mulliken"]["pearson_r"] > 0.7


def test_with_cells_of_one_size_the_name_decides_the_readout(fit, tmp_path):
    path = tmp_path / "cells.xyz"
    frame = '1\nLattice="{0} 0 0 0 {0} 0 0 0 {0}" band_gap={1} total_energy=-{1}\nSi 0 0 0\n'
    path.write_text("".join(frame.format(a, a / 3) for a in np.linspace(2.5, 3.5, 20)))
    model = pyhybrid.load(fit(data=path, targets=["band_gap", "total_energy"], scheme=1))
    cell = ase.io.read(path)
    predictions = model.predict([cell, cell.repeat(2)])
    assert predictions["band_gap"][1] == pytest.approx(predictions["band_gap"][0])
    assert predictions["total_energy"][1] == pytest.approx(8 * predictions["total_energy"][0])


def test_the_saved_config_reproduces_the_run(fit, tmp_path):
    first = fit(scheme=3, seed=5, model={"dropout": 0.1, "signed_eigenvectors": True})
    assert_same_weights(first, pyhybrid.fit(first.path / "config.yaml", out=tmp_path / "again"))


def test_the_saved_config_serves_with_another_scheme(fit, tmp_path):
    saved = fit(scheme=1).path / "config.yaml"
    assert_same_weights(fit("direct", scheme=4), pyhybrid.fit(saved, scheme=4, out=tmp_path / "b"))


def test_a_model_without_its_last_checkpoint_is_not_trained_over(fit):
    (fit().path / "last.pt").unlink()
    with pytest.raises(InputError, match="to resume from"):
        fit(resume=True)


def test_a_validation_set_without_labels_is_refused(fit, tmp_path):
    path = tmp_path / "unlabelled.csv"
    path.write_text("smiles,y,split\nC,1.5,train\nCC,2.5,train\nCCC,,val\n")
    with pytest.raises(InputError, match="validation set has a label"):
        fit(data=path)


def test_none_is_a_class_among_words_and_an_id_is_no_target(fit, table, tmp_path):
    words, path = ["None", "mild", "Mild", "severe"], tmp_path / "grades.csv"
    lines = table.read_text().splitlines()[1:]
    cells = [
        f"{i},{line.split(',')[0]},{words[i % 4]},{i / 3 if i % 3 else None}"
        for i, line in enumerate(lines)
    ]
    path.write_text("\n".join(["mol_id,smiles,grade,dose", *cells]))
    (grade,) = pyhybrid.load(fit("grade", data=path, targets="grade")).model.profile.targets
    assert grade.classes == ["None", "mild", "severe"]
    metrics = fit("dose", data=path).metrics
    assert (list(metrics["test"]), metrics["skipped_records"]) == (["dose"], 0)


@pytest.mark.parametrize(("first", "then"), [(2, 4), (1, 2), (4, 5)])
def test_resuming_with_more_epochs_equals_one_longer_run(fit, first, then):
    whole = fit("whole", epochs=then, model={"dropout": 0.1})
    part = fit("part", epochs=first, model={"dropout": 0.1})
    assert_same_weights(whole, pyhybrid.fit(out=part.path, epochs=then, resume=True))


@pytest.mark.parametrize("writes", [2, 6, 12, 16, 22])
def test_a_full_disk_loses_nothing_that_was_saved(fit, monkeypatch, tmp_path, writes):
    whole, sync, left = fit("whole", epochs=4), os.fsync, iter(range(writes))

    def fill_up(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        try:
            fit("part", epochs=4)
        except OSError as error:
            assert error.filename.startswith(str(tmp_path / "part"))
    assert_same_weights(whole, fit("part", epochs=4, resume=True))


def test_a_run_is_never_overwritten_or_resumed_as_another(fit, table, tmp_path):
    run = fit()
    before = (run.path / "last.pt").read_bytes()
    changed = tmp_path / "changed.csv"
    changed.write_text(table.read_text().replace("\nCC,", "\nCCCC,"))
    for settings, message in [
        ({}, "holds another run"),
        ({"resume": True, "hidden": 8}, "model.hidden = 16, not 8"),
        ({"resume": True, "data": changed}, "data have changed"),
        ({"resume": True, "epochs": 1}, "too far along"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(**settings)
    assert (run.path / "last.pt").read_bytes() == before


def test_training_stops_early(fit):
    run = fit(epochs=200, training={"patience": 2, "learning_rate": 0.2})
    assert run.metrics["epochs"] == run.metrics["best_epoch"] + 2 < 200


def test_a_loss_that_turns_nan_stops_with_the_last_good_weights(fit, monkeypatch, tmp_path):
    step = Trainer.step

    def spoil(trainer, *arguments):
        if trainer.optimiser.steps == 12:
            trainer.optimiser.weights[0] = torch.nan
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "step", spoil)
    with pytest.raises(InputError, match="no longer finite"):
        fit()
    assert np.isfinite(pyhybrid.load(tmp_path / "run" / "last.pt").predict("CCO")["logp"]).all()


def test_an_epoch_whose_validation_overflows_is_never_the_best(fit, monkeypatch):
    losses = iter([np.nan, 2.0, 3.0, np.nan])
    monkeypatch.setattr(Trainer, "loss_on", lambda *_: next(losses))
    assert fit(epochs=3).metrics["best_epoch"] == 2
    with pytest.raises(InputError, match="no epoch had a finite validation loss"):
        fit("never", epochs=1)


def test_each_state_is_saved_once_and_no_metrics_outlast_their_model(fit, monkeypatch):
    written, write = [], loop.write_checkpoint
    monkeypatch.setattr(loop, "write_checkpoint", lambda *x: (written.append(x[0].name), write(*x)))
    run = fit(epochs=1)
    assert written == ["last.pt", "best.pt"]

    def diverge(*_):
        raise InputError("no longer finite")

    fit(epochs=2, resume=True)
    monkeypatch.setattr(Trainer, "step", diverge)
    with pytest.raises(InputError, match="no longer finite"):
        fit(epochs=4, resume=True)  # from the first epoch, where the rate began to fall
    assert len(rows(run.path / "history.csv")) == 1
    assert not (run.path / "metrics.json").exists()


def test_sparse_constant_and_bad_labels(fit, table, tmp_path):
    lines = table.read_text().splitlines()[1:]
    cells = [f"{line},{i / 7 if i % 9 == 0 else ''},2.5" for i, line in enumerate(lines)]
    path = tmp_path / "awkward.csv"
    path.write_text("\n".join(["smiles,logp,rare,constant", "xx,1,1,2.5", *cells]))
    run = fit(data=path, targets=["logp", "rare", "constant"], batch_size=3)
    assert run.metrics["test"]["constant"]["mae"] < 1e-6
    assert run.metrics["test"]["constant"]["pearson_r"] is None
    assert [row["record"] for row in rows(run.path / "skipped.csv")] == ["1"]
    assert all(np.isfinite(float(row["train_loss"])) for row in rows(run.path / "history.csv"))


def test_small_differences_between_large_energies_survive(fit, tmp_path):
    path = tmp_path / "energies.xyz"
    lengths = np.linspace(0.8, 1.2, 60)
    path.write_text(
        "".join(f"2\ne={-59455.14628 + 1e-4 * d}\nH 0 0 0\nF 0 0 {d}\n" for d in lengths)
    )
    figures = fit(data=path, epochs=30, scheme=1).metrics["test"]["e"]
    assert figures["mae"] < 2e-6
    assert figures["pearson_r"] > 0.99


def test_a_store_trains_as_its_file_does(command, fit, table, tmp_path):
    assert command("prepare", "--data", table, "--out", tmp_path / "store.bp") == (0, "")
    assert_same_weights(fit("file", scheme=4), fit("store", scheme=4, data=tmp_path / "store.bp"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target lgp", "did you mean 'logp'"),
        ("--conv panin", "did you mean 'painn'"),
        ("--conv painn", "painn needs coordinates"),
        ("--scheme 4 --hidden 46 --heads 4", "4 heads do not divide the hidden width 46; 2 do"),
        ("--scheme 5", "model.scheme: input should be 1, 2, 3 or 4"),
        ("--set model.hiden=8", "did you mean 'model.hidden'"),
        ("--set training.learning_rate=.nan", "finite"),
        ("--set model.layers=yes", "cannot be True"),
        ("--set model.encoders=[topologic]", "did you mean 'topological'"),
        ("--epoch 3", "did you mean '--epochs'"),
        ("--epochs 0", "greater than or equal to 1"),
        ("--data other.csv", "given twice"),
        ("missing.yaml", "missing.yaml: No such file"),
    ],
)
def test_a_fault_is_one_line_and_leaves_nothing(command, table, tmp_path, arguments, message):
    status, errors = command(
        "train", "--data", table, "--out", tmp_path / "run", *arguments.split()
    )
    assert status == 1
    assert message in errors
    assert errors.count("\n") == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  hidden: 8\n  hidden: 9\n", "line 3: 'hidden' is set twice"),
        ("training:\n  epoch: 8\n", "did you mean 'training.epochs'"),
        ("targets: [{name: a, wieght: 2}]\n", "did you mean 'weight'"),
        ("model: [\n", "line 2"),
        ("data: !!python/name:os.system\n", "constructor"),
    ],
)
def test_a_bad_config_file_is_named(command, tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    status, errors = command("train", tmp_path / "bad.yaml")
    assert status == 1
    assert "bad.yaml" in errors
    assert message in errors


def test_batches_of_one_atom_or_no_label_train_and_every_row_counts(fit, tmp_path):
    path = tmp_path / "lone.csv"
    train = ["[Na+],,train"] * 10 + ["C,0.5,train", "CC,1.5,train"]
    others = [
        f"{'C' * (1 + i % 5)},{i / 7},{split}" for split in ("val", "test") for i in range(101)
    ]
    path.write_text("\n".join(["smiles,y,split", *train, *others]))
    for size in (1, 10):
        run = fit(str(size), data=path, batch_size=size)
        assert all(np.isfinite(float(row["train_loss"])) for row in rows(run.path / "history.csv"))
        assert run.metrics["validation"]["y"]["count"] == run.metrics["test"]["y"]["count"] == 101
        assert len(rows(run.path / "test_predictions.csv")) == 101

import csv
import json
import os
import shutil

import ase.io
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from rdkit import Chem

import pyhybrid
from pyhybrid.data.blocks import build_block
from pyhybrid.errors import InputError
from pyhybrid.ranks import current_world


def test_each_row_gets_a_prediction_or_its_cause(command, molecule_run, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("name,smiles,error\n=1+1,CCO,a\nb,xx,b\nc,CCC,c\nd,CCBr,d\ne,C#C,e\n")
    assert command("predict", molecule_run.path, "--data", source, "--out", out) == (0, "")
    with out.open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["name", "smiles", "input_error", "pred_logp", "error"]
    assert [row["name"] for row in rows] == ["'=1+1", "b", "c", "d", "e"]
    assert [bool(row["pred_logp"]) for row in rows] == [True, False, True, False, False]
    assert "not valid SMILES" in rows[1]["error"]
    assert rows[3]["error"] == "the element Br was not seen in training"
    assert "not seen in training" in rows[4]["error"]
    expected = pyhybrid.load(molecule_run).predict(["CCO", "CCC"])["logp"]
    assert_allclose([float(rows[i]["pred_logp"]) for i in (0, 2)], expected, atol=1e-6)


def test_workers_write_what_one_process_does(command, molecule_run, table, tmp_path, monkeypatch):
    source, builders = tmp_path / "in.csv", tmp_path / "builders"
    source.write_text(table.read_text() + "xx,1\nCCBr,2\n" * 10 + "CCO,3\n")

    def noted(*arguments):
        (builders / str(os.getpid())).touch()
        return build_block(*arguments)

    builders.mkdir()
    monkeypatch.setattr("pyhybrid.deploy.reading.build_block", noted)
    monkeypatch.setattr("pyhybrid.data.blocks.BLOCK_RECORDS", 8)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    tables = []
    for cores in (1, 2):
        monkeypatch.setattr(current_world(), "cores", cores)
        out = tmp_path / f"{cores}.csv"
        assert command("predict", molecule_run.path, "--data", source, "--out", out) == (0, "")
        tables.append(pd.read_csv(out))
        assert (len(list(builders.iterdir())) > 1) == (cores > 1)
    assert tables[0].error.count() == 20
    pd.testing.assert_frame_equal(*tables, atol=1e-5)


def test_python_takes_smiles_and_molecules_with_or_without_hydrogens(molecule_run):
    model = pyhybrid.load(molecule_run)
    predictions = model.predict(["OCC", Chem.AddHs(Chem.MolFromSmiles("CCO"))])["logp"]
    assert_allclose(predictions, np.repeat(model.predict("CCO")["logp"], 2), atol=1e-5)
    assert model.predict([])["logp"].shape == (0,)
    with pytest.raises(InputError, match=r"item 1: .*not valid SMILES"):
        model.predict(["CCO", "xx"])


def test_structures_come_back_as_frames_or_rows(command, structure_run, frames, tmp_path):
    structures = ase.io.read(frames, ":3")
    expected = pyhybrid.load(structure_run).predict(structures)
    source = tmp_path / "in.xyz"
    ase.io.write(source, structures)
    source.write_text(source.read_text() + "2\nlate=1\nH 0 0 0\nH 0 0 0\n")
    for name in ("out.xyz", "out.csv"):
        assert command(
            "predict", structure_run.path, "--data", source, "--out", tmp_path / name
        ) == (0, "")
    *written, failed = ase.io.read(tmp_path / "out.xyz", ":")
    with (tmp_path / "out.csv").open() as file:
        *rows, failed_row = csv.DictReader(file)
    assert "same place" in failed.info["error"]
    assert (failed_row["late"], failed_row["error"]) == ("1", failed.info["error"])
    for i, (atoms, row) in enumerate(zip(written, rows, strict=True)):
        assert_allclose(
            [atoms.info["pred_g298"], float(row["pred_g298"])],
            expected["g298"][i],
            atol=1e-6,
            rtol=0,
        )
        for charges in (atoms.arrays["pred_mulliken"], json.loads(row["pred_mulliken"])):
            assert_allclose(charges, expected["mulliken"][i], atol=1e-6)


def test_frames_keep_their_keys_and_no_stale_prediction(command, structure_run, tmp_path):
    source, out = tmp_path / "in.xyz", tmp_path / "out.xyz"
    source.write_text(
        "2\nrun=007 pred_gap=1.5\nH 0 0 0\nS 0 0 1.3\n2\nconformer 12\nH 0 0 0\nH 0 0 0.7\n"
    )
    assert command("predict", structure_run.path, "--data", source, "--out", out) == (0, "")
    failed, named = (out.read_text().splitlines()[i] for i in (1, 5))
    assert "run=007" in failed
    assert "input_pred_gap=1.5" in failed
    assert " pred_gap" not in failed
    assert 'comment="conformer 12"' in named


def test_unsuitable_input_is_refused(command, molecule_run, structure_run, table, frames, tmp_path):
    before = table.read_text()
    for run, source, out, message in [
        (molecule_run.path, frames, tmp_path / "out.csv", "trained on SMILES"),
        (molecule_run.path, table, table, "is the input"),
        (molecule_run.path, table, tmp_path / "out.xyz", "must end in .csv"),
        (tmp_path, table, tmp_path / "out.csv", "not a run folder"),
    ]:
        status, errors = command("predict", run, "--data", source, "--out", out)
        assert status == 1
        assert message in errors
    assert table.read_text() == before
    assert list(tmp_path.iterdir()) == []

    crystal = ase.io.read(frames)
    crystal.set_cell([9, 9, 9])
    crystal.pbc = True
    with pytest.raises(InputError, match="periodic"):
        pyhybrid.load(structure_run).predict(crystal)


def test_a_damaged_newer_or_hostile_checkpoint_is_refused(molecule_run, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = shutil.copy(molecule_run.path / "best.pt", tmp_path / "model.pt")
    content = bytearray(path.read_bytes())
    content[len(content) // 8] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        pyhybrid.load(path)
    torch.save({"format_version": 99}, path)
    with pytest.raises(InputError, match="format version 99"):
        pyhybrid.load(path)
    torch.save({"format_version": 1, "model": Payload()}, path)
    with pytest.raises(InputError, match="not a pyhybrid checkpoint"):
        pyhybrid.load(path)
    assert not (tmp_path / "ran").exists()

import os
import pickle
from pathlib import Path

import numpy as np
import publishers
import pytest
from publishers import SMILES, SPLITS, write_folder

import pyhybrid
from benchmarks.offline_ogb import import_ogb
from pyhybrid.data import graphs_from_items
from pyhybrid.data.readers.pickles import PickledTensor
from pyhybrid.datasets import DATASETS
from pyhybrid.errors import InputError

pytestmark = pytest.mark.usefixtures("server")


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


@pytest.mark.parametrize(
    ("name", "target", "records", "skipped", "tested"),
    [
        ("qm9", "g298", 16, 2, 1),
        ("zinc", "penalized_logp", 16, 0, 4),
        ("zinc12k", "penalized_logp", 9, 0, 2),
        ("tmqm", "Dispersion_E", 15, 0, 2),
        ("niaid", "partial_charge", 12, 0, None),
        ("pcqm4mv2", "homolumogap", 16, 4, 3),
        ("ogbg-ppa", "class", 16, 0, 4),
        ("ogbg-molpcba", "PCBA-1", 16, 0, 4),
    ],
)
def test_each_downloads_once_trains_and_predicts(
    name, target, records, skipped, tested, server, fit, predicted
):
    run = fit(name)
    assert (run.config.data, run.config.targets[0].name) == (name, target)
    assert run.config.model.eigenvectors == DATASETS[name].eigenvectors
    assert run.metrics["skipped_records"] == skipped
    assert tested in (None, run.metrics["test"][target]["count"])
    rows = predicted(run, name)
    assert len(rows) == records
    assert any(row[f"pred_{target}"] for row in rows)
    assert server.requests == list(DATASETS[name].downloads)


def test_labels_stay_with_their_structures(block_of):
    qm9 = block_of(Path("qm9"))
    assert [i + 1 for i, error in enumerate(qm9.errors) if error] == [3, 7]
    assert qm9.columns["g298"][7] == "-48.5"
    tmqm = block_of(Path("tmqm")).columns
    assert tmqm["CSD_code"] == [f"CODE{i}" for i in range(15)]
    assert list(map(float, tmqm["Dispersion_E"])) == [-i / 64 for i in range(15)]
    mofs = block_of(Path("niaid"))
    assert mofs.graphs.periodic
    assert mofs.records[1].arrays["partial_charge"].ravel().tolist() == [-1 / 32, 7 / 32, 15 / 32]


def test_zinc_gives_the_molecules_of_its_smiles(block_of):
    block = block_of(Path("zinc12k"))
    chosen = [6, 9, 1, 2, 3, 7, 15, 13, 14]
    assert column([r.columns for r in block.records], "penalized_logp").tolist() == [
        index / 10 for index in chosen
    ]
    assert block.columns["split"] == ["train"] * 5 + ["val"] * 2 + ["test"] * 2
    expected = graphs_from_items([SMILES[index] for index in chosen], 5.0).graphs
    for name in ("numbers", "atom_categories"):
        np.testing.assert_array_equal(block.graphs.columns[name], expected.columns[name])
    assert len(block_of(Path("zinc")).records) == 16  # although the indices now lie beside it


def test_mean_average_precision_is_ogbs(fit, rows_of):
    run = fit("ogbg-molpcba")
    rows = rows_of(run.path / "test_predictions.csv")
    assert [row["name"] for row in rows] == [SMILES[i] for i in sorted(SPLITS["test"])]
    evaluator = import_ogb("graphproppred").Evaluator("ogbg-molpcba")
    evaluator.num_tasks = 3
    arrays = {
        key: np.stack([column(rows, f"{prefix}PCBA-{i}") for i in (1, 2, 3)], 1)
        for key, prefix in [("y_true", ""), ("y_pred", "pred_")]
    }
    assert np.isnan(arrays["y_true"]).any()
    assert run.metrics["test_mean"]["ap"] == pytest.approx(evaluator.eval(arrays)["ap"], abs=1e-12)


def test_accuracy_is_ogbs(fit, rows_of):
    run = fit("ogbg-ppa")
    rows = rows_of(run.path / "test_predictions.csv")
    arrays = {
        "y_true": column(rows, "class")[:, None],
        "y_pred": column(rows, "pred_class")[:, None],
    }
    theirs = import_ogb("graphproppred").Evaluator("ogbg-ppa").eval(arrays)
    assert run.metrics["test"]["class"]["accuracy"] == theirs["acc"]


def test_pcqm4mv2_is_tested_on_valid_by_ogbs_measure(fit, rows_of):
    run = fit("pcqm4mv2")
    rows = rows_of(run.path / "test_predictions.csv")
    assert [row["name"] for row in rows] == SMILES[9:12]
    arrays = {"y_true": column(rows, "homolumogap"), "y_pred": column(rows, "pred_homolumogap")}
    theirs = import_ogb("lsc").PCQM4Mv2Evaluator().eval(arrays)
    assert run.metrics["test"]["homolumogap"]["mae"] == pytest.approx(theirs["mae"], abs=1e-12)


def test_settings_override_its_defaults_and_it_resumes(fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = fit("qm9", targets="gap", model={"eigenvectors": 3}, out="qm9")
    assert (run.config.targets[0].name, run.config.model.eigenvectors) == ("gap", 3)
    assert pyhybrid.fit(out="qm9", resume=True, epochs=2).metrics["epochs"] == 2


def test_a_folder_is_read_as_it_is_and_never_filled(
    server, downloads, tmp_path, monkeypatch, block_of, fit
):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "packed", downloads)
    write_folder(tmp_path / "unpacked", publishers.ogb_molecules())
    for data in ("packed", "packed/pcba.zip", "unpacked"):
        assert block_of(Path(f"ogbg-molpcba:{data}")).columns["smiles"] == SMILES
    assert fit("tmqm:packed").config.data == f"tmqm:{tmp_path}/packed"
    with pytest.raises(InputError, match=r"unpacked has no gdb9\.sdf; save http.* as qm9\.zip"):
        block_of(Path("qm9:unpacked"))
    write_folder(tmp_path / "zinc", {"own.csv": "smiles\nCC\n"})
    assert block_of(Path("zinc")).columns["smiles"] == ["CC"]
    assert not server.requests


def test_a_wrong_model_is_refused_before_any_download(server, fit):
    with pytest.raises(InputError, match="painn"):
        fit("zinc", conv="painn")
    assert not server.requests


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda server: server.files.pop("pcba.zip"), "404"),
        (lambda server: setattr(server, "withheld", 100), "bytes arrived"),
        (lambda server: server.files.update({"pcba.zip": "<!DOCTYPE html>Log in"}), "web page"),
        (lambda server: server.files.update({"pcba.zip": server.files["pcba.zip"][:900]}), "zip"),
        (
            lambda server: server.files.update(
                {"pcba.zip": publishers.zipped({"a": "right"}).replace(b"right", b"wrong")}
            ),
            "CRC",
        ),
    ],
)
def test_a_failed_download_leaves_nothing(fault, cause, server, downloads, cache, block_of):
    fault(server)
    with pytest.raises(InputError, match=f"cannot download .*{cause}.*ogbg-molpcba:FOLDER"):
        block_of(Path("ogbg-molpcba"))
    assert not list((cache / "downloads").iterdir())
    server.files, server.withheld = downloads, 0
    assert len(block_of(Path("ogbg-molpcba")).graphs) == 16


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickles_run_no_code(tmp_path, block_of):
    call = MakesFolder(tmp_path / "made")
    zinc = publishers.zinc() | {"train.pickle": pickle.dumps([call])}
    with pytest.raises(InputError, match=r"train\.pickle .* would run posix\.mkdir"):
        block_of(write_folder(tmp_path / "a", zinc))
    pcqm4mv2 = publishers.pcqm4mv2() | {"split_dict.pt": publishers.saved({"train": call})}
    with pytest.raises(InputError, match="more than arrays"):
        block_of(write_folder(tmp_path / "b", pcqm4mv2))
    tensor = PickledTensor(publishers.saved(call), 0, (1,), (1,))
    with pytest.raises(pickle.UnpicklingError):
        tensor.array()
    assert not (tmp_path / "made").exists()

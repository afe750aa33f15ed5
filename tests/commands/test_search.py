"""`search`, with real workers."""

import csv
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from unittest import mock

import psutil
import pytest
from rdkit import Chem
from test_mpi import mpirun

import pyhybrid
from pyhybrid.errors import InputError
from pyhybrid.ranks import World
from pyhybrid.tuning.plan import make_plan
from pyhybrid.tuning.workers import Child, start_children

OPTIONS = ["--layers=1", "--hidden=8", "--batch-size=20", "--trial-epochs=4", "--epochs=3"]


def trials_in(folder):
    with (folder / "trials.csv").open() as file:
        return list(csv.DictReader(file))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def workers_of(process):
    return [child for child in process.children() if "pyhybrid.tuning.worker" in child.cmdline()]


def test_failed_trials_are_recorded_and_the_winner_is_retrained(table, tmp_path, monkeypatch):
    molecules = [Chem.MolFromSmiles(row["smiles"]) for row in csv.DictReader(table.open())]
    for molecule in molecules:
        molecule.SetDoubleProp("atoms", molecule.GetNumAtoms())

    send, jobs = Child.send, itertools.count(1)

    def send_and_kill_once(child, job):  # as Linux does when memory runs out
        send(child, job)
        if next(jobs) == 1:
            child.process.kill()

    monkeypatch.setattr(Child, "send", send_and_kill_once)
    space = {"hidden": [8, 16, 256], "training.learning_rate": [1e-6, 3e-3, 1e-2], "layers": 1}
    settings = {"trials": 20, "trial_epochs": 4, "workers": 1, "max_parameters": 20_000}
    run = pyhybrid.tune(
        data=molecules, targets="atoms", space=space, epochs=2, out=tmp_path, **settings
    )
    trials = trials_in(tmp_path)
    (failed,) = (trial for trial in trials if trial["status"] == "failed")
    assert "lack of memory" in failed["error"]
    assert len(trials) == 6  # all that fit the budget
    assert max(int(trial["parameters"]) for trial in trials if trial is not failed) <= 20_000
    best = min((t for t in trials if t is not failed), key=lambda t: float(t["validation_loss"]))
    assert run.config.training.learning_rate == float(best["training.learning_rate"])
    assert (run.metrics["parameters"], run.metrics["epochs"]) == (int(best["parameters"]), 2)
    assert pyhybrid.load(run).predict(["CCO"])["atoms"].shape == (1,)
    assert not workers_of(psutil.Process())


def test_a_killed_search_resumes_under_mpi_with_every_finished_trial(table, tmp_path, command):
    options = ["--data", table, "--out", tmp_path, *OPTIONS, "--workers=1"]
    search = [sys.executable, "-m", "pyhybrid.search", *map(str, options), "--trials=1000"]
    with subprocess.Popen(search, stdout=subprocess.DEVNULL) as process:
        wait_for((tmp_path / "trials" / "scheme-2-trial-3.json").exists)
        workers = workers_of(psutil.Process(process.pid))
        os.kill(process.pid, signal.SIGKILL)
    wait_for(lambda: not workers[0].is_running() or workers[0].status() == psutil.STATUS_ZOMBIE)
    finished = {path: path.read_text() for path in (tmp_path / "trials").glob("*.json")}

    assert "pass --resume" in command("search", *options)[1]
    assert "model.hidden = 8, not 16" in command("search", *options, "--resume", "--hidden=16")[1]
    assert "holds a search" in command("study", "--out", tmp_path, "--resume")[1]
    total = len(finished) + 6
    resumed = mpirun(2, "-m", "pyhybrid.search", "--out", tmp_path, "--resume", "--trials", total)
    assert (resumed.returncode, resumed.stderr) == (0, "")
    assert "2 at a time" in resumed.stdout
    assert all(path.read_text() == text for path, text in finished.items())
    assert [int(trial["trial"]) for trial in trials_in(tmp_path)] == list(range(1, total + 1))
    assert json.loads((tmp_path / "metrics.json").read_text())["epochs"] == 3


@pytest.mark.parametrize(
    ("backend", "device", "workers"), [("CUDA", "auto", 8), ("", "auto", 3), ("CUDA", "cpu", 3)]
)
def test_workers_count_only_the_gpus_that_they_can_use(monkeypatch, backend, device, workers):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("pyhybrid.tuning.workers._GPU_DRIVERS", [os.devnull])
    monkeypatch.setattr("pyhybrid.tuning.workers.Child", mock.Mock())
    monkeypatch.setattr("pyhybrid.ops.gpu_backend", lambda: (backend, ""))
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 8)
    plan, world = make_plan("study", None, {"training.device": device}, resume=False), World()
    world.cores = 3
    with start_children(world, plan) as children:
        assert len(children) == workers


def test_a_missing_gpu_is_an_error_before_any_trial(table, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match=r"^training\.device is gpu, but"):
        pyhybrid.tune(data=table, trials=1, workers=1, training={"device": "gpu"}, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_second_search_is_kept_out_while_the_winner_trains(table, tmp_path, monkeypatch):
    def resume_meanwhile(*_):
        monkeypatch.setattr("pyhybrid.tuning.winners.train_winner", lambda *_: None)
        pyhybrid.tune(out=tmp_path, resume=True)

    monkeypatch.setattr("pyhybrid.tuning.winners.train_winner", resume_meanwhile)
    with pytest.raises(InputError, match="another process is training"):
        pyhybrid.tune(data=table, trials=0, workers=1, out=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["search", "--space=papr"], "did you mean 'paper'"),
        (["search", "--trials=-1"], "search.trials"),
        (["search", "--resume"], "needs --out"),
        (["study", "--scheme=4"], "all four schemes"),
        (["search", "--set", "search.space={conv: [painn]}"], "painn needs coordinates"),
        (["search", "--max-parameters=10", "--layers=1"], "over the budget of 10"),
        (["study", "--set", "input.test_fraction=0"], "no test set"),
    ],
)
def test_a_fault_is_one_line(command, table, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, errors = command(*options, "--data", table, "--workers=1")
    assert (status, errors.count("\n")) == (1, 1)
    assert message in errors

"""Real `mpirun` jobs, on this host's loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

OPTIONS = ["--layers=2", "--hidden=16", "--batch-size=10", "--epochs=3", "--scheme=4"]


def mpirun(ranks, *arguments):
    launcher = shutil.which("mpirun", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    command = [launcher, "-iface", "lo", "-n", ranks, sys.executable, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=180)


@pytest.mark.parametrize(("ranks", "batch_size"), [(2, 10), (3, 2)])
def test_ranks_together_give_the_one_rank_metrics(fit, table, tmp_path, ranks, batch_size):
    # Five validation graphs, and with three ranks batches that leave one of them idle. The loss is
    # smooth and the convolution has no extremes, so rounding does not grow into another run.
    settings = {"input.validation_fraction": 0.05, "training.loss": "mse", "model.conv": "cgcnn"}
    settings["training.optimiser"] = "adamw"  # SOAP magnifies the weakest directions, rounding too
    alone = fit(scheme=4, epochs=3, batch_size=batch_size, **settings).metrics
    result = mpirun(
        ranks,
        "-m",
        "pyhybrid.train",
        "--data",
        table,
        "--out",
        tmp_path / "mpi",
        *OPTIONS,
        f"--batch-size={batch_size}",
        "--set",
        *(f"{key}={value}" for key, value in settings.items()),
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("Epoch 3/3") == 1
    together = json.loads((tmp_path / "mpi" / "metrics.json").read_text())
    assert together["validation"]["logp"]["count"] == 5
    for split in ("validation", "test"):
        assert together[split]["logp"] == pytest.approx(alone[split]["logp"], rel=2e-3)


def test_with_soap_all_ranks_keep_the_same_weights(table, tmp_path):
    script = f"""
import pyhybrid
from pyhybrid.training.trainer import Trainer
step = Trainer.step
def compared(trainer, *arguments):
    first, second = trainer.world.gather(trainer.optimiser.weights.numpy())
    assert (first == second).all()
    return step(trainer, *arguments)
Trainer.step = compared
pyhybrid.fit(data={str(table)!r}, out={str(tmp_path)!r}, hidden=16, batch_size=4, epochs=3)
"""
    result = mpirun(2, "-c", script)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_fault_on_all_ranks_is_one_line(table):
    result = mpirun(2, "-m", "pyhybrid.train", "--data", table, "--set", "model.hiden=1")
    assert result.returncode != 0
    assert result.stderr.count("\n") == 1


def test_an_exception_on_one_rank_ends_the_job(table, tmp_path):
    script = f"""
import pyhybrid
from pyhybrid.training.trainer import Trainer
step = Trainer.step
def fail(trainer, *arguments):
    assert (trainer.world.rank, trainer.optimiser.steps) != (1, 3), "this rank fails"
    return step(trainer, *arguments)
Trainer.step = fail
pyhybrid.fit(data={str(table)!r}, out={str(tmp_path / "run")!r}, scheme=1, batch_size=10)
"""
    result = mpirun(2, "-c", script)
    assert result.returncode != 0
    assert "this rank fails" in result.stderr


def test_a_launcher_from_another_mpi_is_noticed():
    command = [sys.executable, "-m", "pyhybrid.train"]
    environment = os.environ | {"OMPI_COMM_WORLD_SIZE": "2"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "another MPI" in result.stderr


def test_ranks_fine_tune_a_committee_as_one_rank_does(fit, table, tmp_path):
    old = fit("old", scheme=2, conv="cgcnn", seed=5)
    training = {"freeze": True, "loss": "mse", "optimiser": "adamw"}
    alone = fit(start_from=old, ensemble=2, training=training)
    options = ["--from", old.path, "--freeze", "--ensemble=2", "--epochs=2", "--batch-size=10"]
    options += ["--data", table, "--out", tmp_path / "mpi", "--set", "training.loss=mse"]
    options += ["training.optimiser=adamw"]
    result = mpirun(2, "-m", "pyhybrid.train", *options)
    assert (result.returncode, result.stderr) == (0, "")
    together = json.loads((tmp_path / "mpi" / "metrics.json").read_text())
    assert together["test"]["logp"] == pytest.approx(alone.metrics["test"]["logp"], rel=2e-3)

"""Real jobs of several ranks on a streamed set, on the loopback or in network namespaces."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import pyhybrid
from pyhybrid.errors import InputError
from pyhybrid.ranks import current_world
from tests.commands.streamed import shrink

ROOT = Path(__file__).parents[2]
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"
UNSHARE = ["unshare", "--net", "--uts", "--mount"]
RANK = ["-m", "tests.commands.rank"]
# Smooth, so that rounding does not grow into another run. It stops early.
SETTINGS = {
    "model.conv": "cgcnn",
    "model.layers": 1,
    "model.hidden": 8,
    "model.scheme": 3,
    "training.batch_size": 10,
    "training.epochs": 50,
    "training.loss": "mse",
    "training.optimiser": "adamw",
    "training.patience": 1,
    "training.learning_rate": 0.03,
}


class Job:
    def __init__(self, table, folder):
        self.folder, self.out = folder, folder / "run"
        settings = [f"{key}={value}" for key, value in SETTINGS.items()]
        self.options = ["--data", str(table), "--out", str(self.out), "--set", *settings]
        self.alone = pyhybrid.fit(data=table, out=folder / "alone", **SETTINGS).metrics

    def start(self, *command, **variables):
        environment = os.environ | {"PATH": PATH, "FOLDER": str(self.folder)} | variables
        environment["XDG_CACHE_HOME"] = str(self.folder / "cache of the ranks")
        environment.pop("OMP_NUM_THREADS", None)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*command, *self.options], cwd=ROOT, env=environment, **pipes)

    def reports(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("rank-*.json"))]

    def assert_as_alone(self):
        metrics = json.loads((self.out / "metrics.json").read_text())
        assert metrics["epochs"] == self.alone["epochs"] < 50
        for split in ("validation", "test"):
            assert metrics[split]["logp"] == pytest.approx(self.alone[split]["logp"], rel=2e-3)

    def assert_on_the_loopback(self):
        reports = self.reports()
        assert [report["local"] for report in reports] == [[0, 2], [1, 2]]
        assert {ip for report in reports for ip in report["listens"]} <= {"127.0.0.1", "::1"}
        assert reports[0]["threads"] == max(1, len(os.sched_getaffinity(0)) // 2)


@pytest.fixture
def job(table, tmp_path, monkeypatch):
    shrink(monkeypatch)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Job(table, tmp_path)


def finish(process, succeeds=True):
    try:
        output = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    assert (process.returncode == 0) == succeeds, output
    return output


def test_a_signal_to_one_rank_pauses_all_and_one_rank_resumes(job):
    mpirun = ["mpirun", "-iface", "lo", "-n", "2", sys.executable]
    output = finish(job.start(*mpirun, *RANK, PAUSE_AT="3"))
    assert output.count("Paused after step 4 of epoch 1") == 1
    job.assert_on_the_loopback()
    pyhybrid.fit(out=job.out, resume=True)
    job.assert_as_alone()


def test_ranks_stop_early_together(job):
    finish(job.start("mpirun", "-iface", "lo", "-n", "2", sys.executable, *RANK))
    job.assert_as_alone()


def test_without_mpi_one_rank_s_failure_ends_the_other(job):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    shared = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "FAIL_AT": "12"}
    shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    ranks = [job.start(sys.executable, *RANK, RANK=rank, **shared) for rank in "01"]
    first, second = (finish(rank, succeeds=False) for rank in ranks)
    assert "Epoch 1/50" in first
    assert "this rank fails" in second
    assert not any(report["mpi"] for report in job.reports())
    job.assert_on_the_loopback()
    pyhybrid.fit(out=job.out, resume=True)
    job.assert_as_alone()


def may_make_namespaces():
    tools = all(shutil.which(name, path=PATH) for name in ("ip", "nsenter", "unshare", "hostname"))
    trial = [*UNSHARE, "ip", "link", "add", "wire", "type", "veth"]
    return tools and not subprocess.run(trial, env={"PATH": PATH}, capture_output=True).returncode


PYTHON = shlex.quote(sys.executable)
TORCHRUN = f"{PYTHON} -m torch.distributed.run --nnodes 2 --master-addr 10.77.0.1 --node-rank"
ON_TWO_HOSTS = {
    # MPICH is told that the hosts share no memory, since it would find that they do.
    "mpirun": "UCX_TLS=tcp,self mpirun -launcher ssh -launcher-exec $REMOTE "
    f'-hosts 10.77.0.1,10.77.0.2 -n 2 {PYTHON} -m tests.commands.rank "$@"',
    "torchrun": f'$REMOTE 10.77.0.2 {TORCHRUN} 1 -m tests.commands.rank "${{@@Q}}" & '
    f'{TORCHRUN} 0 -m tests.commands.rank "$@" && wait $!',
}


@pytest.mark.skipif(not may_make_namespaces(), reason="needs the right to make network namespaces")
@pytest.mark.parametrize("launcher", ON_TWO_HOSTS)
def test_two_hosts(job, launcher):
    hosts = [*UNSHARE, "bash", str(Path(__file__).with_name("two_hosts.sh"))]
    output = finish(job.start(*hosts, "bash", "-c", ON_TWO_HOSTS[launcher], launcher))
    assert output.count("Stopping early") == 1
    assert [report["local"] for report in job.reports()] == [[0, 1], [0, 1]]
    assert int(output.split()[-2]) > 100_000  # bytes over the wire
    job.assert_as_alone()


def test_slurm_s_variables(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"SLURM_NTASKS": "8", "SLURM_JOB_ID": "1"})
    assert current_world.__wrapped__().size == 1  # a batch script's own process
    os.environ |= {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    os.environ["SLURM_STEP_TASKS_PER_NODE"] = "2"
    mpi = type("MPI", (), {"COMM_WORLD": pyhybrid.ranks.World(), "get_vendor": lambda: ["MPICH"]})
    monkeypatch.setitem(sys.modules, "mpi4py", type("mpi4py", (), {"MPI": mpi}))
    with pytest.raises(InputError, match=r"MPI sees 1.*srun --mpi=list"):
        current_world.__wrapped__()
    assert os.environ["FI_TCP_IFACE"] == "lo"


def test_kills_at_random_moments_lose_nothing(table):
    command = [sys.executable, "-m", "tests.commands.kills", table, "logp", "3", "0", "--small"]
    command += ["--layers=1", "--hidden=8", "--batch-size=10", "--epochs=3", "--scheme=1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert "Nothing was lost" in result.stdout, result.stderr
    assert result.stdout.count("killed") == 6

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

from pyhybrid import doctor, ops
from pyhybrid.checks.cases import CASES

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_train_without_data_uses_the_bundled_sample(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command("train", "--epochs", 1) == (0, "")
    assert "scheme 4" in capsys.readouterr().out
    assert (tmp_path / "runs" / "qm9_sample-1" / "metrics.json").is_file()


def test_a_command_runs_as_a_module():
    assert "--resume" in python("-m", "pyhybrid.train", "--help").stdout


def test_operators_and_models_need_only_torch_and_numpy():
    script = "import sys, pyhybrid.nn; print(*sys.modules)"
    heavy = {"adios2", "ase", "matplotlib", "mendeleev", "mpi4py", "pydantic", "rdkit", "sklearn"}
    modules = set(python("-c", script).stdout.split())
    assert "pyhybrid.ops" in modules
    assert not heavy & modules


def test_another_torch_version_says_how_to_rebuild():
    result = python("-c", "import torch; torch.__version__ = '9.9.0'; import pyhybrid.ops")
    assert "pip install --force-reinstall" in result.stderr.splitlines()[-1]


def test_the_settings_page_is_current():
    page = python(ROOT / "docs" / "settings_page.py", env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert page.stdout == (ROOT / "docs" / "settings.md").read_text()


def test_doctor_passes_and_names_a_wrong_kernel(monkeypatch, capsys):
    wrong = dataclasses.replace(CASES["silu"], operator=lambda x: 1.001 * ops.silu(x))
    assert doctor.main([]) == 0
    assert "All kernels agree" in capsys.readouterr().out
    monkeypatch.setitem(CASES, "silu", wrong)
    assert doctor.main([]) == 1
    assert re.findall(r"(\w+) +WRONG", capsys.readouterr().out)[0] == "silu"


def test_the_version_names_torch_too(command, monkeypatch, capsys):
    monkeypatch.setattr("importlib.metadata.version", {"pyhybrid": "1.2", "torch": "3.4"}.get)
    assert command("--version") == (0, "")
    assert capsys.readouterr().out == "pyhybrid 1.2, torch 3.4\n"

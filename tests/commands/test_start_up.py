import functools
import gc
import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pyhybrid import assistant
from pyhybrid.assistant import hand_over
from pyhybrid.imports import without_collection
from tests.commands.conftest import SMALL

SLOW = {"matplotlib", "mendeleev", "pandas", "scipy", "sklearn", "sympy", "torch._dynamo"}
TWO_CORES = SimpleNamespace(size=1, cores=2)


def modules_after(script, *arguments):
    script = f"import sys\n{script}\nprint(*sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", script, *map(str, arguments)], text=True
    )
    return set(output.splitlines()[-1].split())


@pytest.fixture
def assisted(monkeypatch):
    """As in a process that has yet to import torch."""
    monkeypatch.setattr(assistant, "sys", SimpleNamespace(modules={}))
    monkeypatch.setattr(assistant, "threading", SimpleNamespace(active_count=lambda: 1))
    return functools.partial(assistant.assistant, TWO_CORES)


def test_the_assistant_answers_in_any_order_and_ends_with_its_context(assisted):
    with assisted():
        process, power, late = hand_over(os.getpid), hand_over(pow, 2, 5), hand_over(abs, -1)
        assert power() == 32
        assert process() != os.getpid()
    assert late() == 1
    with pytest.raises(ProcessLookupError):
        os.kill(process(), 0)
    assert hand_over(os.getpid)() == os.getpid()


def test_what_fails_in_the_assistant_is_done_here(assisted, tmp_path):
    with assisted(), pytest.raises(FileNotFoundError, match="absent"):
        hand_over((tmp_path / "absent").read_text)()
    with assisted():
        os.kill(hand_over(os.getpid)(), signal.SIGKILL)
        assert [hand_over(os.getpid)() for _ in range(2)] == [os.getpid()] * 2


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs an idle core")
def test_a_run_leaves_slow_libraries_to_the_assistant_and_gets_the_same(fit, table, tmp_path):
    out = tmp_path / "assisted"
    settings = {"data": str(table), "epochs": 2, "out": str(out), **SMALL}
    script = "import json, pyhybrid; pyhybrid.fit(**json.loads(sys.argv[1]))"
    modules = modules_after(script, json.dumps(settings))
    assert not SLOW & modules
    alone = fit().path
    for name in ("test_predictions.csv", "learning_curve.png", "parity.png"):
        assert (out / name).read_bytes() == (alone / name).read_bytes()


def test_the_collector_is_left_as_it_was():
    with pytest.raises(ImportError), without_collection():
        assert not gc.isenabled()
        raise ImportError
    assert gc.isenabled()
    gc.disable()
    with without_collection():
        pass
    assert not gc.isenabled()
    gc.enable()


def test_help_and_faults_in_the_settings_import_nothing_heavy():
    script = """
import contextlib, importlib
from pyhybrid.__main__ import COMMANDS
for name in COMMANDS:
    main = importlib.import_module(f"pyhybrid.{name}").main
    with contextlib.suppress(SystemExit):
        main(["--help"])
    for fault in ("--epochs=0", "--set=trainig.loss=mse", "--conv=panin"):
        assert main([fault]) == 1
    assert main(["--set=model.encoders=[ring]"]) == 1
    assert main(["--heads=5", *["--scheme=3"] * (name != "study")]) == 1
"""
    assert not {*SLOW, "numpy", "rdkit", "torch"} & modules_after(script)


def test_predict_imports_only_what_its_input_needs(molecule_run, table, tmp_path):
    script = "from pyhybrid.predict import main; assert main(sys.argv[1:]) == 0"
    modules = modules_after(script, molecule_run.path, "--data", table, "--out", tmp_path / "o.csv")
    assert not {*SLOW, "adios2", "ase", "pydantic"} & modules

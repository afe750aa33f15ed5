import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from simulations import CUTOFF, SANITIZER_OPTIONS, alloy, labelled

import pyhybrid
from benchmarks.cmake import build_project
from pyhybrid.deploy.export import export_model

FORCES = ["energy", "forces"]
POTENTIALS = {
    "local": {"targets": FORCES},
    "attention": {
        "targets": [*FORCES, "stress", {"name": "level", "readout": "mean", "unit": "Å³"}],
        "scheme": 4,
        "heads": 2,
    },
    "dimenet": {"targets": FORCES, "conv": "dimenet", "layers": 1},
    "committee": {"targets": FORCES, "layers": 1, "ensemble": 2, "epochs": 1},
    "least": {"targets": FORCES, "conv": "schnet", "layers": 1, "scheme": 1, "epochs": 1},
}


@pytest.fixture(scope="session")
def potential(tmp_path_factory):
    """potential(name) -> the folder of a small model of copper and gold."""
    frames = [labelled(alloy(seed)) for seed in range(20)]
    small = {"layers": 2, "hidden": 8, "epochs": 3, "batch_size": 2, "input": {"cutoff": CUTOFF}}

    @functools.cache
    def potential(name):
        out = tmp_path_factory.mktemp(name)
        return pyhybrid.fit(data=frames, out=out, **small | POTENTIALS[name]).path

    return potential


@pytest.fixture(scope="session")
def exported():
    def exported(run, suffix=".pt"):
        if not (path := run / f"model{suffix}").exists():
            export_model(pyhybrid.load(run).committee, path)
        return path

    return exported


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return build_project(Path(__file__).parent / "programs", tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def drive(programs):
    """drive(model, systems) -> what programs/driver.cpp prints. Systems are dicts of arrays."""

    def drive(model, systems=(), *arguments, **environment):
        text = "".join(
            "".join(f"{name} {' '.join(map(str, np.ravel(x)))}\n" for name, x in system.items())
            + "\n"
            for system in systems
        )
        command = [programs / "driver", model, *map(str, arguments)]
        environment = {"TMPDIR": os.fspath(programs), **SANITIZER_OPTIONS, **environment}
        output = subprocess.check_output(command, input=text, text=True, env=environment)
        return [json.loads(line) for line in output.splitlines()]

    return drive

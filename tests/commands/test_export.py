import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import ase.io
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import pyhybrid
from pyhybrid.deploy import torchscript

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpp")
    cmake = shutil.which("cmake", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    options = [f"-DPYTHON={sys.executable}", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"]
    subprocess.run([cmake, "-S", ROOT / "examples/cpp", "-B", folder, *options], check=True)
    subprocess.run([cmake, "--build", folder], check=True)
    return folder / "predict"


@pytest.fixture
def exported(command, structure_run, tmp_path):
    assert command("export", structure_run.path, "--out", tmp_path / "model.pt") == (0, "")
    return tmp_path / "model.pt"


@pytest.mark.parametrize("kind", ["molecules", "structures"])
def test_cpp_matches_python(
    program, command, molecule_run, structure_run, table, frames, tmp_path, kind
):
    if kind == "molecules":
        run, source = molecule_run, table
        items = [line.split(",")[0] for line in table.read_text().splitlines()[1:]]
    else:
        run, source, items = structure_run, frames, ase.io.read(frames, ":")
    model = tmp_path / "model.pt"
    assert command("export", run.path, "--out", model, "--data", source) == (0, "")
    output = subprocess.check_output([program, model, f"{model}.graphs"], text=True, env={})

    expected = pyhybrid.load(run).predict(items)
    lines = [line.split("\t") for line in output.splitlines()]
    assert len(lines) == len(items) * len(expected)
    for record, target, *values in lines:
        assert_allclose(
            np.array(values, float), expected[target][int(record) - 1], atol=1e-6, rtol=0
        )


def test_cpp_needs_no_python_and_reports_a_damaged_model(program, exported):
    assert b"libpython" not in subprocess.check_output(["ldd", program])
    exported.write_bytes(exported.read_bytes()[:5000])
    result = subprocess.run([program, exported, exported], capture_output=True, text=True)
    assert (result.returncode, result.stderr[:6]) == (1, "error:")


def test_an_export_describes_itself_and_checks_its_input(exported):
    model = torchscript.load(exported)
    with ZipFile(exported) as archive:
        assert str(ROOT).encode() not in b"".join(map(archive.read, archive.namelist()))
        description = json.loads(archive.read("archive/extra/pyhybrid.json"))
    assert (description["format_version"], description["cutoff"]) == (1, 5.0)
    assert description["elements"][:4] == [1, 6, 7, 8]

    positions = torch.tensor([[0, 0, 0], [0, 0, 1.0], [0, 0, 9.0]])
    pair = torch.tensor([[0, 1], [1, 0]])
    good = {
        "ptr": torch.tensor([0, 3]),
        "numbers": torch.tensor([8, 1, 1]),
        "positions": positions,
        "edge_index": pair,
    }
    with_far_pair = good | {"edge_index": torch.cat([pair, 2 * pair], 1)}
    assert model(good)["g298"] == model(with_far_pair)["g298"]
    for fault, message in [
        ({"numbers": torch.tensor([8, 1, 79])}, "atomic number = 79 was not seen"),
        ({"edge_index": pair + 2}, "edge_index must be"),
        ({"edge_index": pair[:, :1]}, "both directions"),
        ({"ptr": torch.tensor([0, 1, 3])}, "joins two graphs"),
        ({"ptr": torch.tensor([0, 2])}, "ptr must rise"),
        ({"positions": 0 * positions}, "same place"),
    ]:
        with pytest.raises(torch.jit.Error, match=message):
            model(good | fault)


def test_an_export_never_replaces_a_checkpoint_or_data(command, molecule_run, table):
    for path in (molecule_run.path / "best.pt", table):
        before = path.read_bytes()
        assert command("export", molecule_run.path, "--out", path)[0] == 1
        assert path.read_bytes() == before

import contextlib
import io
import itertools

import ase.io
import pytest
from rdkit import Chem
from rdkit.Chem import Crippen

import pyhybrid
from pyhybrid.__main__ import main
from pyhybrid.sample import SAMPLE_PATH

SMALL = {"layers": 2, "hidden": 16, "batch_size": 10}


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """101 small molecules, with RDKit's logP as the label."""
    parts = ["C", "CC", "CO", "CN", "C(=O)", "c1ccccc1", "C(F)", "CS", "C(C)", "CCC", "C=C"]
    smiles = ["".join(pair) for pair in itertools.product(parts, parts)][:101]
    rows = [f"{s},{Crippen.MolLogP(Chem.MolFromSmiles(s)):.4f}" for s in smiles]
    path = tmp_path_factory.mktemp("table") / "molecules.csv"
    path.write_text("\n".join(["smiles,logp", *rows, ""]))
    return path


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "structures.xyz"
    ase.io.write(path, ase.io.read(SAMPLE_PATH, ":60"))
    return path


@pytest.fixture
def fit(table, tmp_path):
    def fit(out="run", **settings):
        return pyhybrid.fit(
            **{"data": table, "epochs": 2, "out": tmp_path / out} | SMALL | settings
        )

    return fit


@pytest.fixture(scope="session")
def molecule_run(table, tmp_path_factory):
    return pyhybrid.fit(
        data=table, scheme=4, epochs=25, out=tmp_path_factory.mktemp("run"), **SMALL
    )


@pytest.fixture(scope="session")
def structure_run(frames, tmp_path_factory):
    out, targets = tmp_path_factory.mktemp("run"), ["g298", "gap", "mulliken"]
    return pyhybrid.fit(data=frames, targets=targets, scheme=4, epochs=8, out=out, **SMALL)


@pytest.fixture
def command(monkeypatch):
    """Runs `pyhybrid ...` in this process; returns its exit status and its stderr."""

    def command(*arguments):
        monkeypatch.setattr("sys.argv", ["pyhybrid", *map(str, arguments)])
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            return main(), errors.getvalue()

    return command

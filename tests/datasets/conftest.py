import csv

import pytest

import pyhybrid
from pyhybrid import predict
from pyhybrid.config import InputConfig
from pyhybrid.data import read_blocks


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "pyhybrid"


@pytest.fixture
def block_of():
    def block_of(path):
        (block,) = read_blocks(path, InputConfig())
        return block

    return block_of


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.setattr("pyhybrid.reports.plots.plot_panels", lambda *_: None)  # for speed
    monkeypatch.setattr("pyhybrid.reports.plots.plot_learning_curve", lambda *_: None)
    tiny = {"out": tmp_path / "run", "scheme": 4, "layers": 1, "hidden": 8, "epochs": 1}
    return lambda data, **settings: pyhybrid.fit(data=data, **tiny | settings)


@pytest.fixture
def rows_of():
    return lambda path: list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def predicted(tmp_path, rows_of):
    def predicted(run, data):
        out = tmp_path / "predicted.csv"
        assert predict.main([str(run.path), "--data", str(data), "--out", str(out)]) == 0
        return rows_of(out)

    return predicted

import itertools

import pytest

import pyhybrid
from pyhybrid.deploy import torchscript


@pytest.fixture(scope="session")
def fit(tmp_path_factory):
    """`pyhybrid.fit` with a tiny model. Text is written to a table first."""
    folder, numbers = tmp_path_factory.mktemp("tasks"), itertools.count()

    def fit(data, **settings):
        name = f"run{next(numbers)}"
        if isinstance(data, str):
            (folder / f"{name}.csv").write_text(data)
            data = folder / f"{name}.csv"
        defaults = {"out": folder / name, "scheme": 1, "layers": 1, "hidden": 8, "epochs": 1}
        return pyhybrid.fit(data=data, **defaults | settings)

    return fit


@pytest.fixture
def script(tmp_path):
    """From a run to its TorchScript export."""
    from pyhybrid.export import main

    def script(run):
        assert main([str(run.path), "--out", str(tmp_path / "model.pt")]) == 0
        return torchscript.load(tmp_path / "model.pt")

    return script


@pytest.fixture
def predict_rows(tmp_path):
    """The rows that the predict command writes for a file or a table's text; None if it fails."""
    import csv

    from pyhybrid.predict import main

    def predict_rows(run, data):
        if isinstance(data, str):
            (tmp_path / "in.csv").write_text(data)
            data = tmp_path / "in.csv"
        if main([str(run.path), "--data", str(data), "--out", str(tmp_path / "out.csv")]):
            return None
        return list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))

    return predict_rows

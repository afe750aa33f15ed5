import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhybrid
from pyhybrid.errors import InputError, Paused
from pyhybrid.training.calibration import calibrate


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.fixture
def committee(command, table, tmp_path):
    options = ["--epochs", 2, "--layers", 1, "--hidden", 8, "--out", tmp_path / "committee"]
    assert command("train", "--data", table, "--ensemble", 3, *options) == (0, "")
    return tmp_path / "committee"


def test_a_committee_gives_its_members_mean_spread_and_an_interval(
    committee, command, table, tmp_path
):
    smiles = [row["smiles"] for row in rows_of(table)]
    members = [pyhybrid.load(committee / f"member_{i}").predict(smiles)["logp"] for i in (1, 2, 3)]
    assert command("predict", committee, "--data", table, "--out", tmp_path / "out.csv") == (0, "")
    rows = rows_of(tmp_path / "out.csv")
    mean, spread, lower, upper = (
        column(rows, f"pred_logp{ending}") for ending in ("", "_spread", "_lower", "_upper")
    )
    assert_allclose(mean, np.mean(members, 0), atol=1e-6)
    assert_allclose(spread, np.std(members, 0, ddof=1), atol=1e-6)
    assert spread.min() > 0 and (upper > mean).all()
    assert_allclose(upper - mean, mean - lower, atol=1e-6)

    tested = rows_of(committee / "test_predictions.csv")
    for i in (1, 2, 3):  # no member has learnt from the test set
        of_member = rows_of(committee / f"member_{i}" / "test_predictions.csv")
        assert [row["record"] for row in of_member] == [row["record"] for row in tested]
    metrics = json.loads((committee / "metrics.json").read_text())
    errors = abs(column(tested, "pred_logp") - column(tested, "logp"))
    inside = errors <= column(tested, "pred_logp_upper") - column(tested, "pred_logp")
    assert metrics["test"]["logp"]["mae"] == pytest.approx(errors.mean())
    assert metrics["test"]["logp"]["coverage"] == inside.mean()
    assert metrics["validation"]["logp"]["coverage"] >= 0.9


def test_a_paused_committee_resumes_to_the_same_models(fit, tmp_path):
    whole = fit("whole", ensemble=2)
    with pytest.raises(Paused):
        fit("parts", ensemble=2, training={"minutes": 1e-9})
    with pytest.raises(InputError, match="is not a run folder"):
        pyhybrid.load(tmp_path / "parts")
    for _ in range(2):  # the second finds it finished
        parts = pyhybrid.fit(out=tmp_path / "parts", resume=True, training={"minutes": None})
        assert parts.metrics["test"] == whole.metrics["test"]
    with pytest.raises(InputError, match="was started with ensemble = 2"):
        fit("parts", ensemble=1, resume=True)
    with pytest.raises(InputError, match="holds another run"):
        fit("parts", ensemble=2)


def test_classes_get_a_spread_and_few_labels_no_interval(fit, tmp_path):
    rows = [f"{'C' * (i % 5 + 1)},{i / 7},{'abc'[i % 3] * 3}" for i in range(30)]
    (table := tmp_path / "few.csv").write_text("\n".join(["smiles,y,kind", *rows]))
    model = pyhybrid.load(fit(data=table, targets=["y", "kind"], ensemble=2))
    for items in (["CC"], []):
        predictions = model.predict(items)
        assert predictions.keys() == {"y", "y_spread", "kind", "kind_probability", "kind_spread"}
        assert predictions["kind_spread"].shape == (len(items), 3)


def test_intervals_cover_new_errors_whose_size_the_spread_foretells_roughly():
    random = np.random.default_rng(0)
    sizes = random.lognormal(size=(2, 5000))
    errors, spreads = random.standard_t(3, sizes.shape) * sizes, random.rayleigh(sizes) / 5
    errors[0, ::7] = np.nan
    factor, floor = calibrate(errors[0], spreads[0])
    assert np.mean(abs(errors[1]) < factor * np.hypot(spreads[1], floor)) == pytest.approx(
        0.9, abs=0.015
    )

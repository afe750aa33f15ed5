import csv

import numpy as np
import pytest
import torch
from sklearn.metrics import (
    average_precision_score,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)

import pyhybrid
from pyhybrid.config import Config, TargetConfig
from pyhybrid.data import graphs_from_items
from pyhybrid.errors import InputError
from pyhybrid.reports.ranking import rank
from pyhybrid.training.loss import Loss

ENDS = {"O": "alcohol", "N": "amine", "F": "fluoride"}
SPLITS = ["train", "train", "val", "train", "test"]
MOLECULES = [("C" * n + end, end, n) for n in range(1, 16) for end in ENDS]


def table(**columns):
    """Each column is a function of a molecule's last atom and its number of carbons."""
    rows = [
        [smiles, SPLITS[n % 5], *(column(end, n) for column in columns.values())]
        for smiles, end, n in MOLECULES
    ]
    return "\n".join(",".join(map(str, row)) for row in [["smiles", "split", *columns], *rows])


@pytest.fixture(scope="module")
def mixed(fit):
    data = table(
        family=lambda end, n: ENDS[end],
        carbons=lambda end, n: n,
        oxygen=lambda end, n: "active" if end == "O" else "inactive",
        code=lambda end, n: {"O": 7, "N": -1, "F": 3}[end] if n != 3 else "",
    )
    targets = [
        "family",
        {"name": "carbons", "loss": "mse", "weight": 3},
        "oxygen",
        {"name": "code", "kind": "multiclass"},
    ]
    return fit(
        data, targets=targets, hidden=24, epochs=20, batch_size=4, training={"learning_rate": 0.01}
    )


def test_kinds_are_inferred_and_counts_stay_numbers(mixed):
    kinds = [target.kind for target in mixed.config.targets]
    assert kinds == ["multiclass", "regression", "binary", "multiclass"]
    assert min(mixed.metrics["test"][name]["accuracy"] for name in ("family", "code")) > 0.75
    plots = {path.stem for path in mixed.path.glob("*.png")}
    assert plots == {"learning_curve", "parity", "roc", "precision_recall", "confusion"}


def test_classes_and_probabilities_agree_everywhere(mixed, script, predict_rows):
    smiles = ["CCO", "CCCN", "CCF"]
    predicted = pyhybrid.load(mixed).predict(smiles)
    assert predicted["family"].tolist() == ["alcohol", "amine", "fluoride"]
    assert predicted["code"].tolist() == [7, -1, 3]
    assert (predicted["oxygen"] > 0.5).tolist() == [True, False, False]
    np.testing.assert_allclose(predicted["family_probability"].sum(1), 1)

    exported = script(mixed)(graphs_from_items(smiles, 5.0).graphs.batch(range(3)))
    np.testing.assert_allclose(exported["family"], predicted["family_probability"], atol=1e-6)
    np.testing.assert_allclose(exported["oxygen"], predicted["oxygen"], atol=1e-6)

    bad, good = predict_rows(mixed, "smiles\nxx\nCCCN\n")
    assert (bad["pred_family"], good["pred_family"], good["pred_code"]) == ("", "amine", "-1")
    expected = predicted["family_probability"][1, 1]
    assert float(good["pred_family_probability_amine"]) == pytest.approx(expected, abs=1e-6)
    assert predict_rows(mixed, "smiles\nxx\n")[0]["error"]
    assert pyhybrid.load(mixed).predict([])["family_probability"].shape == (0, 3)


def test_the_loss_is_the_weighted_mean_over_labels_that_exist(mixed):
    profile = pyhybrid.load(mixed).model.profile
    loss = Loss(profile, Config(targets=(TargetConfig("carbons", 3, loss="mse"),)))
    outputs = torch.randn(2, 8, dtype=torch.float64, requires_grad=True)
    labels = torch.tensor([[2, 5, 1, np.nan], [0, np.nan, 0, np.nan]], dtype=torch.float64)
    counts = torch.from_numpy(loss.label_counts(~labels.isnan().numpy()).sum(0))
    found = loss([outputs, None], [labels, None], counts)
    functional = torch.nn.functional
    expected = (
        functional.cross_entropy(outputs[:, :3], labels[:, 0].long())
        + 3 * ((outputs[0, 3] - 5) / profile.graph_targets[1].spread) ** 2
        + functional.binary_cross_entropy_with_logits(outputs[:, 4], labels[:, 2])
    ) / 6
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, outputs) for x in (found, expected)))


def test_a_table_of_flags_is_one_sparse_multi_label_task(fit, capsys):
    run = fit(
        table(
            id=lambda end, n: f"m{end}{n}",
            a=lambda end, n: int(end == "O") if n != 4 else "",
            b=lambda end, n: n % 2,
            rare=lambda end, n: int(n == 1),
            never=lambda end, n: 0,
        )
    )
    assert [(t.name, t.kind) for t in run.config.targets] == [
        (name, "binary") for name in ("a", "b", "rare", "never")
    ]
    rows = list(csv.DictReader((run.path / "test_predictions.csv").read_text().splitlines()))
    pairs = np.array([(row["a"], row["pred_a"]) for row in rows if row["a"]], float).T
    test, mean = run.metrics["test"], run.metrics["test_mean"]
    assert test["a"]["count"] == 6
    assert test["a"]["auroc"] == pytest.approx(roc_auc_score(*pairs), abs=1e-12)
    assert test["a"]["ap"] == pytest.approx(average_precision_score(*pairs), abs=1e-12)
    assert mean["ap"] == pytest.approx((test["a"]["ap"] + test["b"]["ap"]) / 2)
    assert (mean["left_out"], test["rare"]["auroc"]) == (["rare", "never"], None)
    loss = Loss(pyhybrid.load(run).model.profile, run.config)
    assert loss.label_counts(np.array([[1, 0, 1, 1]])).tolist() == [[0.75] * 4]
    assert "fewer than two classes in the test set: rare, never" in capsys.readouterr().out


@pytest.mark.parametrize("levels", [1, 2, 7, 10**9])
def test_curves_and_their_areas_are_scikit_learns_with_any_ties(levels):
    random = np.random.default_rng(levels)
    probabilities = random.integers(levels, size=300) / levels
    labels = (random.random(300) < 0.1 + probabilities / 2).astype(float)
    ours, pair = rank(labels, probabilities), (labels, probabilities)
    roc = roc_curve(*pair, drop_intermediate=False)[:2]
    np.testing.assert_allclose([ours.false_positive_rate, ours.recall], roc)
    np.testing.assert_allclose(ours.precision[::-1], precision_recall_curve(*pair)[0])
    areas = roc_auc_score(*pair), average_precision_score(*pair)
    np.testing.assert_allclose([ours.auroc, ours.average_precision], areas, 1e-12)
    probabilities[0] = np.nan
    assert np.isnan([rank(*pair).auroc, rank(*pair).average_precision]).all()


@pytest.mark.parametrize(
    ("column", "target", "message"),
    [
        (lambda end, n: n, {"kind": "binary"}, "record 43: 'y' is '15.0', one of 15 values"),
        (lambda end, n: n / 2, {"kind": "multiclass"}, "record 1: 'y' is '0.5'; a class is"),
        (lambda end, n: "x", {"kind": "multiclass"}, "no other class"),
        (lambda end, n: n, {"kind": "multi"}, "did you mean 'multiclass'"),
        (lambda end, n: f"{end}{n}", {}, "mostly text; if these are classes"),
        (lambda end, n: f"{n % 3} eV", {}, "mostly text"),
        (lambda end, n: n, {"sum_to": 0}, "not a number per atom"),
    ],
)
def test_labels_that_do_not_suit_their_kind(fit, column, target, message):
    with pytest.raises(InputError, match=message):
        fit(table(y=column), targets=[{"name": "y", **target}])

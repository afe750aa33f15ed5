"""Scores, intervals and verdicts, on made-up predictions."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.false_verdicts import CASES, claim_rate
from pyhybrid.nn import Target
from pyhybrid.training.results import Outcome
from pyhybrid.tuning.intervals import difference
from pyhybrid.tuning.scores import Score, score
from pyhybrid.tuning.verdict import judge, recommend


def outcome(kind, labels, predictions, readout="mean", spread=1.0):
    target = Target(kind, readout, [], spread, 1.0, kind)
    return Outcome(target, np.array(labels, float)[:, None], np.array(predictions, float))


def by_seed(*errors):
    return {
        scheme: [Score("MAE", error, np.zeros(50), 50) for error in seeds]
        for scheme, seeds in enumerate(errors, 1)
    }


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_influences_say_what_dropping_a_graph_does(kind):
    generator = np.random.default_rng(0)
    sizes = generator.integers(1, 6, 300)
    labels = generator.integers(0, 2, sizes.sum()).astype(float)
    predictions = (labels + generator.normal(size=len(labels))).round(1)  # with ties
    labels[::7] = np.nan

    def error(rows):
        rows = rows & ~np.isnan(labels)
        if kind == "binary":
            return 1 - roc_auc_score(labels[rows], predictions[rows])
        return np.abs(labels - predictions)[rows].mean()

    result = score([outcome(kind, labels, predictions, "atom")], sizes, {})
    graphs = np.arange(300).repeat(sizes)
    assert result.error == pytest.approx(error(graphs >= 0))
    dropped = [result.error - error(graphs != graph) for graph in range(20)]
    assert result.influences[:20] == pytest.approx(dropped, abs=3e-5)


def test_targets_are_combined_by_weight_and_spread():
    outcomes = [
        outcome("regression", [0, 0], [10, 30], spread=100),
        outcome("multiclass", [0, 1], [[0.9, 0.1], [0.8, 0.2]]),
        outcome("binary", [1, 1], [0.5, 0.5]),  # one class only, so it has no AUROC
    ]
    result = score(outcomes, np.ones(2, int), {"regression": 3.0})
    assert (result.name, result.error) == ("combined error", pytest.approx((3 * 0.2 + 0.5) / 4))


def test_either_source_of_chance_alone_gives_students_interval():
    differences = np.array([0.3, 0.1, 0.25, 0.4])
    expected = pytest.approx(tuple(stats.ttest_1samp(differences, 0).confidence_interval()))
    over_seeds = difference(by_seed([0] * 4, differences), {1: -1, 2: 1})
    sizes = np.ones(4, int)
    scores = {
        scheme: [score([outcome("regression", np.zeros(4), errors)], sizes, {})] * 3
        for scheme, errors in ((1, np.ones(4)), (2, 1 + differences))
    }
    over_graphs = difference(scores, {1: -1, 2: 1})
    assert (over_seeds.low, over_seeds.high) == expected
    assert (over_graphs.low, over_graphs.high) == expected


@pytest.mark.parametrize(
    ("case", "seeds"), [("both alike, 200 test graphs", 2), ("AUROC with 8 positives in 200", 4)]
)
def test_no_difference_is_seldom_taken_for_one(case, seeds):
    assert claim_rate(CASES[case], seeds, studies=300) <= 0.075  # 5% and two standard errors


def test_a_real_difference_is_found():
    assert claim_rate(CASES["both alike, 200 test graphs"], 3, studies=50, gain=0.4) > 0.9


def test_verdicts_in_words():
    high, low = [1.0, 1.01, 0.99], [0.5, 0.49, 0.51]
    verdicts = judge(by_seed(high, high[::-1], low, low[::-1]))
    assert verdicts["attention"].headline == "Attention helps"
    assert "test MAE falls by 50.0% (95% interval: " in verdicts["attention"].text
    assert verdicts["encoders"].headline == "The encoders make no measurable difference"
    assert judge(by_seed(low, high, low, high))["encoders"].headline == "The encoders hurt"
    mixed = judge(by_seed(high, low, low, high))["attention"]
    assert mixed.headline == "Attention helps without encoders, and hurts otherwise"
    assert judge(by_seed([1.0], [1.0], [0.1], [0.1]))["attention"].finding == "undecided"
    assert judge(by_seed(*[[0.0, 0.0]] * 4))["attention"].finding == "no measurable difference"


def test_the_simplest_scheme_that_is_as_good_is_recommended():
    assert recommend(by_seed([2, 2], [1.0, 1.1], [2, 2], [1.08, 1.0]))[0] == 2
    assert recommend(by_seed([2, 2], [1.0, 1.1], [2, 2], [0.8, 0.85]))[0] == 4

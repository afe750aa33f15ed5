"""Spaces, the paper's tables, and the choice of the next trial. Nothing is trained."""

import math

import pytest

from pyhybrid.errors import InputError
from pyhybrid.settings import build_config, parse_yaml
from pyhybrid.tuning.plan import make_plan
from pyhybrid.tuning.proposals import Proposer
from pyhybrid.tuning.space import Choice, Interval, parse_space
from pyhybrid.tuning.spaces import default_space, paper_space
from pyhybrid.tuning.trials import Trial, pruning_bars

EDGES = [0, 4, 5, 6, 7, 8, 9, 10, 11, 12]


def values(space):
    return {key.partition(".")[2]: list(choice.values) for key, choice in space.items()}


@pytest.mark.parametrize(
    ("scheme", "depth", "hidden", "more"),
    [
        (1, 6, range(4, 33), {}),
        (2, 6, range(16, 65), {"edge_embed_dim": EDGES}),
        (3, 3, [8, 16, 24, 32, 40, 48], {"edge_embed_dim": [0, 4, 5, 6, 8, 9, 10, 11, 12]}),
        (4, 3, [16, 24, 32, 40, 48, 56, 64], {"edge_embed_dim": EDGES}),
    ],
)
def test_the_papers_spaces(scheme, depth, hidden, more):
    sizes = {"layers": list(range(1, depth + 1)), "hidden": list(hidden), **more}
    sizes |= {"heads": [2, 4, 8]} if scheme > 2 else {}
    convs = {False: "gat gine pna cgcnn", True: "pna cgcnn schnet dimenet egnn painn"}
    for geometric, names in convs.items():
        space = parse_space(paper_space(geometric, differentiated=False), scheme)
        assert values(space) == {"conv": names.split(), **sizes}


def test_the_papers_best_models_are_selectable():
    def model(paper, scheme, **more):
        m = build_config({"paper": paper, "model.scheme": scheme, **more}).model
        return m.conv, m.layers, m.hidden, m.edge_embed_dim, m.heads, m.eigenvectors

    assert model("zinc", 4) == ("pna", 3, 48, 10, 8, 5)
    assert model("qm9", 3) == ("dimenet", 2, 8, 4, 2, 2)
    assert model("tmqm", 2, **{"model.layers": 7})[:3] == ("painn", 7, 59)
    for paper in ("zinc", "qm9", "tmqm", "niaid", "pcqm4mv2", "ogbg-ppa", "ogbg-molpcba"):
        assert all(model(paper, s)[2] % model(paper, s)[4] == 0 for s in (3, 4))
    with pytest.raises(InputError, match="did you mean 'zinc'"):
        model("zink", 1)


def test_a_users_space():
    text = """
    conv: [GINE, pna]
    heads: [4, 2]
    training: {learning_rate: {low: 1e-4, high: 1e-2, log: true}}
    scheme 3: {conv: gat}
    """
    rate = {"training.learning_rate": Interval(1e-4, 1e-2, log=True)}
    assert parse_space(parse_yaml(text, ""), 1) == {"model.conv": Choice(["gine", "pna"]), **rate}
    with_attention = {"model.conv": Choice(["gat"]), "model.heads": Choice([2, 4]), **rate}
    assert parse_space(parse_yaml(text, ""), 3) == with_attention


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model.hiden: [8]", "did you mean 'model.hidden'"),
        ("epochs: [1, 2]", "training.epochs cannot be searched"),
        ("layers: [0, 1]", "model.layers: input should be greater"),
        ("layers: []", "no values"),
        ("layers: {low: 3, high: 2}", "below `high`"),
        ("layers: {min: 1, max: 2}", "a range has `low`, `high`"),
        ("model.dropout: {low: 0, high: 0.5, log: true}", "needs positive"),
        ("scheme 4: {heads: [x]}", "model.heads"),
        ("- layers", "a space is a mapping"),
    ],
)
def test_a_faulty_space_is_named_before_any_work(tmp_path, text, message):
    (path := tmp_path / "space.yaml").write_text(text)
    with pytest.raises(InputError, match=f"space.yaml: .*{message}"):
        make_plan("search", None, {"data": "absent.csv", "space": str(path)}, resume=False)


def test_what_the_user_sets_is_not_searched():
    plan = make_plan("study", None, {"data": "x.csv", "paper": "zinc", "model.dropout": 0}, False)
    assert list(plan.space(4, False, False)) == ["training.learning_rate"]
    assert [plan.config_for(scheme, {}).model.hidden for scheme in plan.schemes] == [32, 46, 32, 48]


def search(space, loss, trials, random_trials, count=lambda point: 1, budget=None, seed=0):
    proposer, done = Proposer(space, seed, random_trials, count, budget), []
    while len(done) < trials and (point := proposer.propose(len(done) + 1, done)):
        losses = loss(point)
        done.append(Trial(1, len(done) + 1, point, 1, "complete" if losses else "failed", losses))
    return done


def test_the_optimiser_learns_from_trials_and_from_failures():
    def loss(point):
        distance = abs(math.log(point["training.learning_rate"] / 3e-3))
        return [] if point["model.conv"] == "gat" else [0.1 + distance]

    space = parse_space(default_space(False, False), 2)
    guided, blind = (search(space, loss, 24, random_trials)[8:] for random_trials in (8, 24))
    mean_loss = [sum(t.loss or 2.5 for t in trials) / len(trials) for trials in (guided, blind)]
    assert mean_loss[0] < 0.6 * mean_loss[1]


def test_a_small_space_is_tried_once_each():
    space = parse_space({"conv": ["gat", "pna"], "layers": [1, 2], "hidden": 8}, 1)
    trials = search(space, lambda point: [point["model.layers"]], 10, 2)
    assert len({tuple(trial.point.values()) for trial in trials}) == len(trials) == 4


def test_models_are_narrowed_to_the_parameter_budget():
    def count(point):
        return point["model.layers"] * point["model.hidden"] ** 2

    space = parse_space(default_space(False, False), 1)
    trials = search(space, lambda point: [1.0], 12, 12, count, 3000)
    assert len(trials) == 12
    assert max(count(trial.point) for trial in trials) <= 3000
    with pytest.raises(InputError, match="over the budget of 1,000"):
        search(space, None, 1, 1, count, 1000)


def test_all_schemes_draw_the_same_random_trials():
    local, attentive = (
        search(parse_space(default_space(False, False), scheme), lambda point: [1.0], 5, 5)
        for scheme in (1, 4)
    )
    assert all(a.point.items() < b.point.items() for a, b in zip(local, attentive, strict=True))


def test_a_trial_is_held_against_the_median_of_three_or_more():
    curves = [[9, 5, 6, 3], [9, 7], [9, 4, 4, 1], [9, 8, 2, 2], []]
    trials = [Trial(1, 1, {}, 1, losses=losses) for losses in curves]
    assert pruning_bars(trials, epochs=8) == {2: 6, 4: 2}
    assert pruning_bars(trials[:2], epochs=8) == {}

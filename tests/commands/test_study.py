"""`study`, and the jobs and reports behind it."""

import csv
import dataclasses
import itertools
import re

import pytest

import pyhybrid
from pyhybrid.errors import InputError
from pyhybrid.nn import Model
from pyhybrid.ranks import World
from pyhybrid.tuning import jobs
from pyhybrid.tuning.comparison import run_study
from pyhybrid.tuning.plan import make_plan
from pyhybrid.tuning.pool import Pool
from pyhybrid.tuning.searches import Search, run_searches
from pyhybrid.tuning.session import open_bench
from pyhybrid.tuning.winners import find_winner, train_winner

SMALL = {"layers": 1, "hidden": 8, "batch_size": 50, "epochs": 2, "trial_epochs": 1}


class InProcess:
    """A worker with no start-up, which fails the jobs that `fails` picks."""

    def __init__(self, bench, fails):
        self.bench, self.fails = bench, fails

    def send(self, job):
        self.job = job

    def poll(self):
        if self.fails(self.job.arguments[0]):
            return None, "<i>made to fail</i>"
        return getattr(jobs, self.job.function)(self.bench, *self.job.arguments), ""


@pytest.fixture
def prepare(table, tmp_path, monkeypatch):
    """The arguments for a piece of work. Runs draw no plots, which would take most of the time."""
    monkeypatch.setattr("pyhybrid.training.results._start_plots", lambda *_: [])

    def prepare(command, fails=lambda config: False, **settings):
        plan = make_plan(command, None, {"data": table, **SMALL, **settings}, resume=False)
        bench = open_bench(plan, None, World())
        return plan, Pool([InProcess(bench, fails)], bench, float("inf")), tmp_path

    return prepare


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_a_study_has_equal_budgets_one_split_and_a_report(table, tmp_path):
    study = pyhybrid.compare(data=table, trials=2, seeds=2, workers=2, out=tmp_path, **SMALL)
    assert [trial["scheme"] for trial in rows_of(tmp_path / "trials.csv")] == list("11223344")
    rows = rows_of(tmp_path / "study.csv")
    assert [(row["scheme"], row["seed"]) for row in rows] == [(s, n) for s in "1234" for n in "12"]
    assert len({row["test_logp_mae"] for row in rows}) == 8
    for row in rows:
        assert float(row["test_error"]) == pytest.approx(float(row["test_logp_mae"]))
        costs = "training_cpu_seconds", "graphs_per_second", "peak_memory_mb"
        assert min(float(row[key]) for key in costs) > 0
    predictions = map(rows_of, tmp_path.glob("scheme-*/seed-*/test_predictions.csv"))
    assert len({tuple(row["record"] for row in rows) for rows in predictions}) == 1
    assert pyhybrid.fit(study.run.path / "config.yaml", out=tmp_path / "again").metrics["test"][
        "logp"
    ] == pytest.approx(study.run.metrics["test"]["logp"], rel=1e-3)

    page = (tmp_path / "report.html").read_text()
    assert all(verdict.headline in page for verdict in study.verdicts.values())
    assert f"Recommended: scheme {study.scheme}" in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 5


def test_a_report_on_classes_keeps_text_as_text_and_tells_of_failures(prepare, table, tmp_path):
    lines = [
        f"{row['smiles']},{int(float(row['logp']) > 1)},{'abc'[len(row['smiles']) % 3]}"
        for row in rows_of(table)
    ]
    (data := tmp_path / "classes.csv").write_text("\n".join(["smiles,<u>$x^$,kind", *lines]))
    settings = {"data": data, "targets": ["<u>$x^$", "kind"], "input.test_fraction": 0.3}
    study = run_study(
        *prepare(
            "study", lambda c: (c.model.scheme, c.seed) == (3, 2), trials=0, seeds=2, **settings
        )
    )
    assert [row.get("error", "") for row in study.rows].count("<i>made to fail</i>") == 1
    assert study.verdicts["attention"].finding == "undecided"  # one seed is left
    page = (tmp_path / "report.html").read_text()
    assert "Scheme 3, seed 2: &lt;i&gt;made to fail" in page
    assert "<u>" not in page
    assert "AUROC" in page


def test_each_scheme_tries_the_winners_of_the_others(prepare):
    searches = run_searches(*prepare("study", trials=7))
    for search in searches:
        best = min((search.trials[n] for n in range(1, 5)), key=lambda trial: trial.loss).point
        for other in searches:
            shared = best.keys() & other.space.keys()
            assert any(all(t.point[k] == best[k] for k in shared) for t in other.trials.values())


def test_trials_stop_when_hopeless_or_out_of_time_and_never_see_the_test_set(prepare):
    plan, pool, _ = prepare("search", trials=1000, minutes=1e-6, trial_epochs=50)
    config = plan.config_for(2, {}, epochs=8)
    del pool.bench.dataset(config).splits["test"]
    hopeless = jobs.run_trial(pool.bench, config, {2: 9.0, 4: 0.0}, 600)
    assert (hopeless["status"], len(hopeless["losses"])) == ("pruned", 4)
    (trial,) = run_searches(plan, pool, _)[0].trials.values()
    assert (trial.status, len(trial.losses)) == ("out of time", 1)


def test_parameters_are_counted_without_building_the_model(prepare, monkeypatch):
    plan, pool, _ = prepare("search", scheme=4)
    config, devices = plan.config_for(4, {}), set()
    count = pool.bench.loop(config).trainer.model.parameter_count()
    original = Model.parameter_count

    def noting_devices(model):
        devices.update(parameter.device.type for parameter in model.parameters())
        return original(model)

    monkeypatch.setattr(Model, "parameter_count", noting_devices)
    assert (pool.bench.parameter_count(config), devices) == (count, {"meta"})


def test_trials_train_on_the_chosen_device(prepare, monkeypatch):
    plan, pool, _ = prepare("search")
    monkeypatch.setattr("pyhybrid.tuning.workbench.choose_device", lambda *_: "meta")
    monkeypatch.setattr("pyhybrid.tuning.workbench.make_trainer", lambda model, *_: model)
    monkeypatch.setattr("pyhybrid.tuning.workbench.Loop", lambda trainer, *_: trainer)
    assert all(weight.is_meta for weight in pool.bench.loop(plan.config_for(2, {})).parameters())


def test_a_model_is_narrowed_to_a_width_that_its_fixed_heads_divide(prepare):
    settings = {"scheme": 3, "heads": 5, "hidden": 40, "max_parameters": 20_000}
    plan, pool, folder = prepare("search", space={"hidden": {"low": 8, "high": 200}}, **settings)
    narrowed = Search(plan, 3, pool, folder).proposer.within_budget({"model.hidden": 200})
    width = narrowed["model.hidden"]
    counts = [pool.bench.parameter_count(plan.config_for(3, {}, hidden=width + n)) for n in (0, 5)]
    assert counts[0] <= 20_000 < counts[1]


@pytest.mark.parametrize(("poor", "label"), [("test", ""), ("test", 0), ("validation", 1)])
def test_a_set_without_labels_or_with_one_class_is_refused_before_any_training(
    table, tmp_path, poor, label
):
    splits = itertools.cycle(["train", "train", "validation", "test"])
    rows = [
        f"{row['smiles']},{label if split == poor else int(float(row['logp']) > 1)},{split}"
        for row, split in zip(rows_of(table), splits, strict=False)
    ]
    (data := tmp_path / "hidden.csv").write_text("\n".join(["smiles,y,split", *rows]))
    with pytest.raises(InputError, match=f"no {poor} set with labels"):
        pyhybrid.compare(data=data, trials=0, seeds=1, workers=1, out=tmp_path / "study", **SMALL)
    assert not (tmp_path / "study").exists()


def test_a_new_winner_does_not_overwrite_the_old_ones_run(prepare, tmp_path):
    space = {"training.learning_rate": [1e-9, 1e-2]}
    plan, pool, _ = prepare("search", space=space, trials=1, **{"training.learning_rate": 1e-9})
    for trials in (1, 2):
        more = dataclasses.replace(plan, settings=plan.settings | {"search.trials": trials})
        run = train_winner(find_winner(more, pool, tmp_path), pool.bench, World(), float("inf"))
    assert run.config.training.learning_rate == 1e-2
    assert "learning_rate: 1.0e-09" in (tmp_path / "superseded/1/config.yaml").read_text()
    assert (tmp_path / "superseded/1/best.pt").exists()

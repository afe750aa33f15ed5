import csv
import dataclasses
import functools
import itertools
import os
import signal
import threading
from types import SimpleNamespace

import ase.build
import ase.io
import numpy as np
import pytest
import torch

import pyhybrid
from pyhybrid.checkpoint import read_checkpoint
from pyhybrid.config import Config, InputConfig, ModelConfig, TrainingConfig
from pyhybrid.data import Dataset, cached_store, load_dataset
from pyhybrid.data.fingerprint import fingerprint
from pyhybrid.errors import InputError, Paused
from pyhybrid.nn import Model, graph_encoders, resolve_model
from pyhybrid.ranks import World
from pyhybrid.training.feed import Feed
from pyhybrid.training.order import Order, deal
from pyhybrid.training.statistics import measure_profile
from pyhybrid.training.trainer import Trainer
from tests.commands.streamed import shrink

MODEL = ModelConfig(scheme=4)


@pytest.fixture
def streamed(monkeypatch, tmp_path):
    def begin():
        shrink(monkeypatch)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "small blocks"))

    return begin


def load(path, *targets):
    encoders = functools.partial(graph_encoders, MODEL)
    store = cached_store(path, InputConfig(), encoders)
    return load_dataset(store, targets, encoders, InputConfig(), 0)


def profile_of(dataset):
    sample = dataset.sample
    return measure_profile(dataset, resolve_model(MODEL, sample.geometric, sample.periodic), [])


def leaves(value):
    if isinstance(value, dict | list | tuple):
        parts = sorted(value.items()) if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in leaves(part)]
    return [value]


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def weights(folder):
    return read_checkpoint(folder / "last.pt")["model"]["weights"]


@pytest.fixture
def awkward(frames, tmp_path):
    """What shows only after the first blocks: a class, a spelling, a bad cell, and a lattice."""
    structures = [*ase.io.read(frames, ":"), ase.build.bulk("Cu")]
    for i, atoms in enumerate(structures):
        atoms.info["family"] = "late" if i > 50 else ["ring", "chain", "Ring"][i % (2 + (i > 20))]
    structures[30].info["g298"] = "failed"
    ase.io.write(tmp_path / "awkward.xyz", structures)
    return tmp_path / "awkward.xyz"


def test_a_streamed_set_is_the_held_one(awkward, streamed):
    held = load(awkward, "g298", "family", "mulliken")
    expected = fingerprint(held, World()), leaves(dataclasses.asdict(profile_of(held)))
    streamed()
    dataset = load(awkward, "g298", "family", "mulliken")
    assert fingerprint(dataset, World()) == expected[0]
    assert leaves(dataclasses.asdict(profile_of(dataset))) == pytest.approx(expected[1])
    assert dataset.targets[1].classes == ["chain", "late", "ring"]
    assert [record for record, _ in dataset.skipped] == [31]
    chosen = np.array([0, 1, 9, 29, 30, 47, 59])
    found = dataset.load(chosen).batch(range(7))
    torch.testing.assert_close(found, held.graphs.batch(chosen), equal_nan=True)
    assert held.held
    assert "graphs" not in vars(dataset)


def test_a_streamed_run_reports_every_test_graph_and_atom(fit, frames, streamed, monkeypatch):
    streamed()
    monkeypatch.setattr(Dataset, "graphs", None)  # nothing may load the whole set
    run = fit(data=frames, targets=["gap", "mulliken"], input={"test_fraction": 0.3})
    structures, model = ase.io.read(frames, ":"), pyhybrid.load(run)
    tested = [structures[int(row["record"]) - 1] for row in rows(run.path / "test_predictions.csv")]
    atoms = rows(run.path / "test_atom_predictions.csv")
    assert len(tested) == run.metrics["test"]["gap"]["count"] == 18
    assert [int(row["atom"]) for row in atoms] == [i + 1 for s in tested for i in range(len(s))]
    for column, expected in [
        ("mulliken", [s.arrays["mulliken"] for s in tested]),
        ("pred_mulliken", model.predict(tested)["mulliken"]),
    ]:
        found = [float(row[column]) for row in atoms]
        np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-5)


def test_an_epoch_has_each_graph_once_and_a_rank_reads_its_share(table, streamed, monkeypatch):
    streamed()
    dataset = load(table)
    order = Order(dataset, TrainingConfig(batch_size=5), 0)
    feed = Feed(dataset, order, Trainer(Model(MODEL, profile_of(dataset)), Config(), World()))
    expected = dataset.load(dataset.splits["train"]).columns["graph_labels"][:, 0]
    monkeypatch.setattr(feed.trainer, "stage", lambda batch: batch)  # which would pad it
    epochs = [[batch["graph_labels"][:, 0] for batch in feed.training(epoch)] for epoch in (0, 1)]
    assert order.window_count > 2
    for batches in epochs:
        assert sorted(torch.cat(batches).tolist()) == sorted(expected)
        assert max(map(len, batches)) <= 5
    assert not torch.equal(*map(torch.cat, epochs))

    read, load_graphs, window = [], Dataset.load, next(order.windows(0))
    monkeypatch.setattr(Dataset, "load", lambda d, i: read.append(i) or load_graphs(d, i))
    for feed.world in (SimpleNamespace(rank=rank, size=3) for rank in range(3)):
        feed._read(window)
    assert np.concatenate(read).tolist() == window.graphs.tolist()
    assert all(map(len, read))


def sized(nodes):
    """Stands in for a streamed set, with 4 kB to a graph of 25 nodes."""
    return SimpleNamespace(
        node_counts=nodes,
        edge_counts=2 * nodes,
        splits={"train": np.arange(len(nodes))},
        targets=["y"],
        held=False,
        bytes_of=lambda nodes, edges: 160 * nodes,
    )


def test_batches_from_a_sorted_file_are_as_mixed_as_a_full_shuffle():
    nodes = np.sort(np.random.default_rng(0).integers(5, 46, 300_000))
    windows = list(Order(sized(nodes), TrainingConfig(batch_size=64), 0).windows(0))
    means = [np.bincount(w.steps, nodes[w.graphs]) / np.bincount(w.steps) for w in windows]
    assert len(windows) > 5
    assert np.concatenate(means).std() == pytest.approx(nodes.std() / 8, rel=0.05)
    assert np.std([part.mean() for part in means]) < 0.03 * nodes.std()  # 0.09 without strata


@pytest.mark.parametrize(("setting", "per_node"), [("batch_nodes", 1), ("batch_edges", 2)])
def test_batches_keep_their_bound_and_ranks_get_equal_work(setting, per_node):
    nodes = np.append(np.random.default_rng(0).integers(1, 100, 3000), 5000)
    for seed in range(10):
        config = TrainingConfig(**{setting: 2000 * per_node})
        ((graphs, steps),) = Order(sized(nodes), config, seed).windows(0)
        totals = np.bincount(steps, nodes[graphs])
        assert sorted(totals)[-2] <= 2000
        assert (totals[steps[-1]], np.median(totals) > 1900) == (5000, True)
        assert totals[-1] > 500 or steps[-1] >= len(totals) - 2
        shares = np.bincount(steps * 4 + deal(nodes, 4, steps), nodes, 4 * len(totals))
        excess = shares.reshape(-1, 4).max(1) - totals / 4
        assert np.delete(excess, steps[-1]).max() < 100


def test_a_bound_on_nodes_replaces_the_default_on_graphs(fit):
    run = fit(batch_size=None, training={"batch_nodes": 100_000})
    assert run.config.training.batch_size is None
    assert read_checkpoint(run.path / "last.pt")["state"]["optimiser"]["steps"] == 2


@pytest.mark.parametrize("held", [True, False])
def test_a_run_paused_in_mid_epoch_ends_as_if_it_never_was(fit, streamed, monkeypatch, held):
    if not held:
        streamed()
    settings = {"epochs": 3, "model": {"dropout": 0.2}}
    whole, step = fit("whole", **settings), Trainer.step

    def signal_at(trainer, *arguments):
        if trainer.optimiser.steps in (3, 8, 14, 15):
            os.kill(os.getpid(), signal.SIGTERM)
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "step", signal_at)
    part, threads = whole.path.with_name("part"), threading.active_count()
    for steps in (4, 9, 15, 16):
        with pytest.raises(Paused):
            fit("part", resume=steps > 4, **settings)
        assert read_checkpoint(part / "last.pt")["state"]["optimiser"]["steps"] == steps
        assert not (part / "metrics.json").exists()
    assert threading.active_count() == threads
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert fit("part", resume=True, **settings).metrics["test"] == whole.metrics["test"]
    torch.testing.assert_close(weights(part), weights(whole.path), rtol=0, atol=0)
    losses = [[float(r["train_loss"]) for r in rows(f / "history.csv")] for f in (part, whole.path)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-12)


def test_a_spent_time_budget_still_makes_a_step_and_may_be_lifted(fit, tmp_path, capsys):
    for steps in (1, 2):
        with pytest.raises(Paused) as paused:
            fit(training={"minutes": 1e-9}, resume=steps > 1)
        assert paused.value.code is None  # the exit status 0
        assert f"Paused after step {steps} of epoch 1" in capsys.readouterr().out
    with pytest.raises(InputError, match=r"there is no .*best\.pt"):
        pyhybrid.load(tmp_path / "run")
    assert fit(training={"minutes": None}, resume=True).metrics["epochs"] == 2


def test_a_long_epoch_is_saved_on_the_way(fit, monkeypatch, tmp_path):
    step, calls = Trainer.step, itertools.count()
    monkeypatch.setattr("pyhybrid.training.timer.SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(Trainer, "step", lambda *a: step(*a) if next(calls) < 3 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fit()
    assert read_checkpoint(tmp_path / "run" / "last.pt")["state"]["progress"]["steps"] == 3

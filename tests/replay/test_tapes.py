"""A replayed step must give the very numbers of a plain one."""

import copy

import numpy as np
import pytest
import torch

from benchmarks.synthetic import labelled_batch, synthetic_graphs, synthetic_model
from pyhybrid.config import Config, ModelConfig, TrainingConfig
from pyhybrid.nn.convs import CONVS
from pyhybrid.ops.tape import Tape, record
from pyhybrid.ranks import World
from pyhybrid.replay import tapes
from pyhybrid.training.trainer import Trainer

SMALL = {"layers": 2, "hidden": 8, "heads": 2, "dropout": 0.1}


def learn(model, graphs, training):
    """The weights after steps on one set of graphs in changing order, and the tapes made."""
    trainer = Trainer(copy.deepcopy(model), Config(training=training), World())
    torch.manual_seed(0)
    for step in range(9):
        batch = labelled_batch(graphs, np.random.default_rng(step).permutation(len(graphs)))
        trainer.step(trainer.stage(batch), 0.01 / (1 + step))
    return trainer.optimiser.average, len(trainer._tapes._tapes)


@pytest.mark.parametrize(
    ("data", "config", "training"),
    [
        *(
            ("crystals" if conv.radial else "zinc", ModelConfig(4, name, **SMALL), TrainingConfig())
            for name, conv in CONVS.items()
        ),
        ("zinc", ModelConfig(additions=True, input_dropout=0.2), TrainingConfig(optimiser="adamw")),
        ("qm9", ModelConfig(3, signed_eigenvectors=True), TrainingConfig(precision="bfloat16")),
    ],
    ids=[*CONVS, "additions", "bfloat16"],
)
def test_replays_change_no_bit(data, config, training, monkeypatch):
    graphs = synthetic_graphs(data, 4, config, forces=data == "crystals")
    model = synthetic_model(graphs, config)
    replayed, made = learn(model, graphs, training)
    monkeypatch.setattr(tapes, "_MOST_OPERATORS", 0)
    plain, none = learn(model, graphs, training)
    assert (made, none) == (2, 0)
    assert torch.equal(replayed, plain)


@pytest.mark.parametrize("replay", [lambda: None, lambda: torch.ones(2) + torch.ones(3)])
def test_a_recording_that_replays_wrongly_is_given_up(replay, monkeypatch):
    graphs = synthetic_graphs("zinc", 4, config := ModelConfig(1, **SMALL))
    model = synthetic_model(graphs, config)
    expected, _ = learn(model, graphs, TrainingConfig())
    monkeypatch.setattr(tapes, "record", lambda work: work() or Tape(replay, 1))
    weights, made = learn(model, graphs, TrainingConfig())
    assert made == 0 and torch.equal(weights, expected)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x.sum() * x[0].item(),
        lambda x: x[x > 0].sum(),
        lambda x: x @ torch.tensor([1.0, 2.0]),
    ],
)
def test_work_that_passes_values_through_python_is_done_but_not_recorded(formula):
    x, out = torch.tensor([2.0, -1.0]), torch.full((), torch.nan)
    assert record(lambda: out.copy_(formula(x))) is None
    assert out == formula(x)


def test_a_replay_reads_its_inputs_anew_through_views_and_changes_in_place():
    def formula(x):
        doubled = x.T[1:] * 2
        before = doubled.clone().unsqueeze_(0)
        doubled[:, ::2].add_(1)
        return (before * doubled).sum((0, 1))

    x, out = torch.randn(5, 3), torch.empty(5)
    tape = record(lambda: out.copy_(formula(x)))
    x.normal_()
    tape.replay()
    assert torch.equal(out, formula(x))


def test_an_error_ends_the_recording():
    with pytest.raises(RuntimeError, match="size"):
        record(lambda: torch.ones(2) + torch.ones(3))
    assert record(lambda: torch.ones(2)) is not None

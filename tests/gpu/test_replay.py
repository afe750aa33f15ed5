"""The GPU's trainer on the CPU, with a stand-in for CUDA graphs that replays torch's operators."""

import copy
import functools
from unittest import mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.synthetic import labelled_batch, synthetic_graphs, synthetic_model
from pyhybrid.config import Config, ModelConfig
from pyhybrid.nn.convs import CONVS
from pyhybrid.ranks import World
from pyhybrid.replay import cuda_graphs, padding
from pyhybrid.training.feed import staged
from pyhybrid.training.trainer import GpuTrainer, Trainer

WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
# They wait only for a mask, or without an `output_size`.
HARMLESS = {torch.ops.aten.index.Tensor, torch.ops.aten.repeat_interleave.Tensor}


class Graph(TorchDispatchMode):
    """Like a GPU's, a recording changes nothing, and a replay uses the recording's memory."""

    def capture_begin(self, pool, capture_error_mode):
        self.calls, self.overwritten = [], []
        self.__enter__()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        assert operator in HARMLESS or not WAITING & set(operator.tags), f"{operator} would wait"
        declared, keywords = operator._schema.arguments, keywords or {}
        given = dict(zip((a.name for a in declared), arguments, strict=False)) | keywords
        written = [given[a.name] for a in declared if a.alias_info and a.alias_info.is_write]
        self.overwritten += [(x, x.clone()) for x in tree_leaves(written)]
        result = operator(*arguments, **keywords)
        if not operator.is_view and "set_inference_mode" not in str(operator):
            self.calls.append((functools.partial(operator, *arguments, **keywords), result))
        return result

    def capture_end(self):
        self.__exit__(None, None, None)
        for tensor, before in reversed(self.overwritten):
            tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        for call, result in self.calls:
            for kept, new in zip(tree_leaves(result), tree_leaves(call()), strict=True):
                if kept is not None:
                    kept.data.copy_(new)


@pytest.fixture(autouse=True)
def no_gpu_needed(monkeypatch):
    monkeypatch.setattr(cuda_graphs, "torch", mock.MagicMock(**{"cuda.CUDAGraph": Graph}))
    monkeypatch.setattr(cuda_graphs, "_recording_stream", mock.Mock())
    monkeypatch.setattr(cuda_graphs, "pack", lambda *given, pinned: padding.pack(*given))


@pytest.mark.parametrize("conv", CONVS)
def test_replayed_steps_learn_what_plain_ones_do(conv):
    config = ModelConfig(4, conv, layers=1, hidden=8, heads=2)
    graphs = synthetic_graphs("qm9" if CONVS[conv].radial else "zinc", 20, config)
    model, random = synthetic_model(graphs, config), np.random.default_rng(0)
    draws = [random.choice(20, size) for size in (2, 14) * 3]
    losses = {}
    for kind in (Trainer, GpuTrainer):
        trainer = kind(copy.deepcopy(model), Config(), World())
        batches = staged(trainer, (functools.partial(labelled_batch, graphs, d) for d in draws))
        losses[kind] = [float(trainer.step(b, 0.01 / (i + 1))) for i, b in enumerate(batches)]
        assert trainer.optimiser.good_steps == len(draws)
    assert losses[GpuTrainer] == pytest.approx(losses[Trainer], rel=1e-3)


def test_a_wrong_replay_is_an_error(monkeypatch):
    monkeypatch.setattr(Graph, "replay", lambda self: None)
    graphs = synthetic_graphs("zinc", 2, ModelConfig(1))
    trainer = GpuTrainer(synthetic_model(graphs, ModelConfig(1)), Config(), World())
    with pytest.raises(RuntimeError, match="replays a recorded step wrongly"):
        trainer.step(labelled_batch(graphs, np.arange(2)), 0.01)

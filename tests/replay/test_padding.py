"""What a GPU's steps rely on, checked on the CPU."""

import numpy as np
import pytest
import torch

from benchmarks.synthetic import labelled_batch, synthetic_graphs, synthetic_model
from pyhybrid.config import Config, ModelConfig
from pyhybrid.nn.convs import CONVS
from pyhybrid.ranks import World
from pyhybrid.replay.padding import COARSE, FINE, pack
from pyhybrid.training.trainer import Trainer


@pytest.mark.parametrize("conv", CONVS)
def test_padding_changes_neither_the_loss_nor_its_gradient(conv):
    config, radial = ModelConfig(4, conv, layers=2, hidden=8, heads=2), CONVS[conv].radial
    for data, forces in (("qm9" if radial else "zinc", False), ("crystals", radial)):
        graphs = synthetic_graphs(data, 5, config, forces)
        trainer = Trainer(synthetic_model(graphs, config), Config(), World())
        batch = labelled_batch(graphs, np.arange(5))
        padded = pack(batch, CONVS[conv].two_way, COARSE if forces else FINE).views()
        assert len(padded["numbers"]) > len(batch["numbers"])
        assert padded["edge_index"][1].diff().min() >= 0
        plain, filled = (
            (trainer.step(given, 0.0).clone(), trainer.optimiser.gradient.clone())
            for given in (batch, padded)
        )
        torch.testing.assert_close(filled, plain, rtol=1e-4, atol=1e-5)


def test_batches_take_few_sizes_with_little_padding():
    graphs = synthetic_graphs("qm9", 600, ModelConfig(1))
    random, layouts = np.random.default_rng(0), set()
    for _ in range(60):
        batch = labelled_batch(graphs, random.choice(600, 256))
        packed = pack(batch, two_way=True, bucket=COARSE)
        layouts.add(packed.layout)
        assert packed.views()["edge_index"].size(1) <= 1.13 * batch["edge_index"].size(1)
    assert len(layouts) <= 10

"""Predictions that are padded and replayed, against the model called plainly."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from benchmarks.synthetic import synthetic_graphs, synthetic_model
from pyhybrid.config import ModelConfig
from pyhybrid.nn.committee import Committee
from pyhybrid.replay.evaluations import Replayed


@pytest.mark.parametrize(("data", "forces"), [("zinc", False), ("crystals", True)])
def test_many_calls_from_threads_give_what_the_model_does(data, forces):
    config = ModelConfig(4, layers=1, hidden=8, heads=2, additions=True)
    graphs = synthetic_graphs(data, 3, config, forces)
    members = [synthetic_model(graphs, config) for _ in range(2)]
    members[1].node_embedding.reset_parameters()
    committee = Committee(members).eval()
    replayed = Replayed(committee, members[0], committee.atom_results)
    batches = [graphs.batch(order) for order in ([0, 1], [1, 0], [2]) * 6]
    with ThreadPoolExecutor(2) as pool:
        results = [*pool.map(replayed, batches), copy.deepcopy(replayed)(batches[0])]
    assert len(replayed._tapes._tapes) == 2
    for batch, result in zip([*batches, batches[0]], results, strict=True):
        with torch.no_grad():
            expected = committee(batch)
        assert result.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(result[name], values, rtol=1e-4, atol=1e-6, strict=True)


def test_new_weights_are_seen_whether_copied_or_assigned():
    graphs = synthetic_graphs("zinc", 1, config := ModelConfig(1, layers=1, hidden=8))
    committee, batch = Committee([synthetic_model(graphs, config)]).eval(), graphs.batch([0])
    replayed = Replayed(committee, committee.models[0], ())
    for assign in (False, True):
        before = [replayed(batch)["energy"] for _ in range(7)][-1]
        doubled = {name: 2 * weight for name, weight in committee.state_dict().items()}
        committee.load_state_dict(doubled, assign=assign)
        after = replayed(batch)["energy"]
        assert after != before and after == pytest.approx(committee(batch)["energy"].item(), 1e-5)

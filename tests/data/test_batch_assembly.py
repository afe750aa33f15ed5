import numpy as np
import pytest
import torch

from pyhybrid import _native
from pyhybrid.data import Graphs, graphs_from_items
from pyhybrid.data.fields import field

SMILES = ["CCO", "C", "c1ccccc1", "N#N", "CC.O"]


@pytest.fixture
def graphs():
    return graphs_from_items(SMILES, 5.0).graphs


def test_batch_joins_the_graphs_in_the_order_asked(graphs):
    batch = graphs.batch(np.array([3, 1, 0, 3], np.int32))
    assert batch["ptr"].tolist() == [0, 2, 3, 6, 8]
    assert batch["numbers"].tolist() == [7, 7, 6, 6, 6, 8, 7, 7]
    assert batch["edge_index"].tolist() == [[1, 0, 4, 3, 5, 4, 7, 6], [0, 1, 3, 4, 4, 5, 6, 7]]
    assert batch["bond_categories"][:, 0].tolist() == [3, 3, 1, 1, 1, 1, 3, 3]
    assert all(values.dtype == getattr(torch, field(name).dtype) for name, values in batch.items())


def test_batches_keep_order_and_bounds(graphs):
    def sizes(**options):
        return [batch["ptr"].diff().tolist() for batch in graphs.batches(**options)]

    assert sizes(max_nodes=5) == [[3, 1], [6], [2, 3]]
    assert sizes(max_edges=14) == [[3, 1], [6, 2], [3]]
    assert sizes(indices=[4, 0]) == [[3, 3]]
    assert sizes(indices=[]) == []


@pytest.mark.parametrize("index", [-1, 5])
def test_index_out_of_range(graphs, index):
    with pytest.raises(IndexError):
        graphs.batch(np.array([index]))


def test_inconsistent_arrays_raise():
    with pytest.raises(ValueError, match="leaves its graph"):
        Graphs([2], [1], np.array([[0, 2]]), {}).batch([0])
    with pytest.raises(ValueError, match="does not fit"):
        Graphs([2], [3], np.array([[0, 1]]), {}).batch([0])
    with pytest.raises(ValueError, match="contiguous"):
        _native.gather_rows(np.zeros(4)[::2], np.array([0, 2]), np.array([0]))

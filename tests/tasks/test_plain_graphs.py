from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import torch
from ase import Atoms
from torch_geometric.data import Batch, Data

import pyhybrid
from pyhybrid.data.blocks import build_block
from pyhybrid.data.items import records_of
from pyhybrid.errors import InputError


def path_graph(nodes, **attributes):
    """Its edges are listed in one direction, last first."""
    ends = torch.arange(nodes - 1).flip(0)
    return Data(edge_index=torch.stack([ends, ends + 1]), num_nodes=nodes, **attributes)


def with_edge_features(i):
    nodes, kind = 3 + i % 5, i % 3
    features = torch.eye(3)[kind].repeat(nodes - 1, 1)
    return path_graph(nodes, edge_attr=features, y=torch.tensor([kind]))


@pytest.fixture(scope="module")
def of_edges(fit):
    graphs = [with_edge_features(i) for i in range(40)]
    settings = {"scheme": 4, "epochs": 8, "batch_size": 4, "training": {"learning_rate": 0.02}}
    settings["targets"] = [{"name": "y", "kind": "multiclass"}]
    return SimpleNamespace(graphs=graphs, settings=settings, run=fit(graphs, **settings))


def test_edge_features_alone_suffice(of_edges, script):
    run, graphs = of_edges.run, of_edges.graphs[:3]
    assert run.metrics["test"]["y"]["accuracy"] == 1
    assert run.metrics["encoders"] == ["topological", "laplacian"]
    predictor = pyhybrid.load(run)
    predicted = predictor.predict(graphs)
    assert predicted["y"].tolist() == [0, 1, 2]
    assert predictor.predict(Batch.from_data_list(graphs))["y"].tolist() == [0, 1, 2]
    block = build_block(records_of(graphs), False, 0, predictor.model.profile.layout)
    exported = script(run)(block.graphs.batch(range(3)))
    np.testing.assert_allclose(exported["y"], predicted["y_probability"], atol=1e-6)


def test_the_way_edges_are_listed_does_not_matter(of_edges):
    plain = nx.relabel_nodes(nx.path_graph(4), dict(enumerate("dcab")))
    nx.set_edge_attributes(plain, [0.0, 1.0, 0.0], "edge_attr")
    messy = torch.tensor([[2, 0, 1, 1, 3, 0, 2], [1, 1, 0, 1, 2, 1, 3]])
    repeated = Data(edge_index=messy, edge_attr=torch.eye(3)[[1] * 7], num_nodes=4)
    predictor = pyhybrid.load(of_edges.run)
    found = predictor.predict([with_edge_features(1), plain, repeated])["y_probability"]
    np.testing.assert_allclose(found, found[[0, 0, 0]], atol=1e-6)
    assert np.isfinite(predictor.predict(nx.empty_graph(1))["y_probability"]).all()


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (path_graph(3), "it has no features, but should have 3 float column"),
        (path_graph(3, edge_attr=torch.ones(5, 3)), "each of its 2 edges"),
        (path_graph(2, edge_attr=torch.full((1, 3), torch.nan)), "not finite"),
        (Data(edge_index=torch.tensor([[0], [2]]), num_nodes=2), "outside 0 to 1"),
        (nx.Graph(), "no nodes"),
        ("CCO", "expected a PyG Data"),
    ],
)
def test_unusable_graph_is_named(of_edges, item, message):
    with pytest.raises(InputError, match=f"item 1: .*{message}"):
        pyhybrid.load(of_edges.run).predict([of_edges.graphs[0], item])


def test_a_run_on_a_list_resumes(fit, of_edges):
    started = fit(of_edges.graphs, **of_edges.settings | {"epochs": 2})
    resumed = pyhybrid.fit(out=started.path, resume=True, epochs=8)
    assert resumed.metrics["test"] == of_edges.run.metrics["test"]
    weights = [pyhybrid.load(run).model.state_dict() for run in (resumed, of_edges.run)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_bare_networkx_graphs_with_node_and_graph_targets(fit):
    graphs = [nx.star_graph(n) for n in range(2, 22)]
    for graph in graphs:
        graph.graph["size"] = len(graph)
        nx.set_node_attributes(graph, {node: node == 0 for node in graph}, "hub")
    settings = {"scheme": 2, "epochs": 10, "batch_size": 2, "training": {"learning_rate": 0.02}}
    run = fit([*graphs, path_graph(2, x=torch.ones(2, 1))], targets=["hub", "size"], **settings)
    assert run.metrics["skipped_records"] == 1
    predicted = pyhybrid.load(run).predict(nx.star_graph(4))
    assert predicted["size"] == pytest.approx([5])
    assert (predicted["hub"][0] > 0.5).tolist() == [True] + [False] * 4


def test_integer_features_are_categories_and_y_may_be_a_vector(fit):
    def graph(code, nodes):
        y = torch.tensor([[code, 1 - code, torch.nan if nodes == 3 else nodes % 2]])
        return path_graph(nodes, x=torch.full((nodes, 1), code), y=y)

    run = fit([graph(i % 2, 2 + i % 3) for i in range(12)])
    assert {t.name: t.kind for t in run.config.targets} == {f"y_{i}": "binary" for i in range(3)}
    with pytest.raises(InputError, match=r"x\[0\] = 5 was not seen"):
        pyhybrid.load(run).predict(graph(5, 2))


def test_data_with_z_and_pos_is_a_structure(fit):
    def dimer(length):
        positions = torch.tensor([[0, 0, 0], [0, 0, length]], dtype=torch.float64)
        return Data(z=torch.tensor([29, 29]), pos=positions, y=torch.tensor([length]))

    predictor = pyhybrid.load(fit([dimer(2 + i / 10) for i in range(10)]))
    first, second = predictor.predict([dimer(2.5), Atoms("Cu2", [[0, 0, 0], [2.5, 0, 0]])])["y"]
    assert predictor.model.config.conv == "painn"
    assert first == pytest.approx(second)

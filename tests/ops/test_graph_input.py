"""What the encoding operators have in common: their input, threads and compilers."""

import networkx as nx
import pytest
import torch
from torch import Tensor

from pyhybrid.checks.encodings import batch_errors, encoding_errors
from pyhybrid.deploy import torchscript
from pyhybrid.ops.encodings import (
    laplacian_eigenvectors,
    laplacian_encodings,
    ring_encodings,
    topological_encodings,
    walk_encodings,
)
from tests.ops.graphs import GRAPHS, collate, run_on


def topology(edge_index: Tensor, ptr: Tensor, nodes: int | None = None) -> tuple[Tensor, Tensor]:
    return topological_encodings(edge_index, ptr, nodes)


def vectors(edge_index: Tensor, ptr: Tensor, nodes: int | None = None) -> tuple[Tensor, Tensor]:
    return laplacian_eigenvectors(edge_index, ptr, 5, nodes)


def magnitudes(edge_index: Tensor, ptr: Tensor, nodes: int | None = None) -> tuple[Tensor, Tensor]:
    return laplacian_encodings(edge_index, ptr, 5, nodes)


def rings(edge_index: Tensor, ptr: Tensor, nodes: int | None = None) -> tuple[Tensor, Tensor]:
    return ring_encodings(edge_index, ptr, nodes)


def walks(edge_index: Tensor, ptr: Tensor, nodes: int | None = None) -> tuple[Tensor, Tensor]:
    return walk_encodings(edge_index, ptr, 5, nodes)


each_operator = pytest.mark.parametrize("operator", [topology, vectors, magnitudes, rings, walks])
BATCH = collate(list(GRAPHS.values()))


@pytest.fixture
def batch(device):
    return [tensor.to(device) for tensor in BATCH]


def assert_same(actual, expected) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.emulated
def test_awkward_graphs_equal_the_dense_references(device):
    errors = encoding_errors(device)
    assert len(errors) == 5 and max(errors.values()) < 1e-6, errors


@pytest.mark.parametrize("size", [pytest.param(65, marks=pytest.mark.emulated), 130, 256, 257])
def test_graphs_around_the_limits_of_a_gpu(device, size):
    edge_index, ptr = collate([GRAPHS["benzene"], nx.gnm_random_graph(size, 2 * size, seed=0)])
    errors = batch_errors(edge_index.to(device), ptr.to(device), 5)
    assert max(errors.values()) < 1e-6, errors


@pytest.mark.parametrize("operator", [topology, magnitudes])
def test_more_graphs_than_a_gpu_takes_at_once(device, operator):
    pair, copies = [GRAPHS["drug"], GRAPHS["sodium acetate"]], 4500
    node, _ = run_on(device, operator, *collate([*pair * copies, GRAPHS["cloud"]]))
    wanted, _ = run_on(device, operator, *collate(pair))
    assert_same(node[: copies * len(wanted)], wanted.repeat(copies, 1))


@each_operator
def test_a_graph_is_the_same_alone_and_in_a_batch(device, operator):
    edge_index, ptr = BATCH
    first, second = run_on(device, operator, edge_index, ptr)
    for index, graph in enumerate(GRAPHS.values()):
        nodes = slice(ptr[index], ptr[index + 1])
        edges = (nodes.start <= edge_index[0]) & (edge_index[0] < nodes.stop)
        rows = ([index], nodes) if operator is vectors else (nodes, edges)
        assert_same((first[rows[0]], second[rows[1]]), run_on(device, operator, *collate([graph])))


@pytest.mark.parametrize("operator", [topology, magnitudes, rings, walks])
def test_untidy_edges_describe_the_simple_graph(batch, operator):
    edge_index, ptr = batch
    node, edge = operator(edge_index, ptr)
    random = torch.Generator().manual_seed(0)
    listed = edge_index.shape[1]
    kept = torch.cat([torch.arange(listed // 2), torch.randint(listed, (500,), generator=random)])
    loops = torch.arange(0, len(node), 2, device=ptr.device).expand(2, -1)
    order = torch.randperm(len(kept) + loops.shape[1], generator=random)
    untidy = torch.cat([edge_index[:, kept], loops], dim=1).T[order].contiguous().T
    strided_ptr = ptr.repeat_interleave(2)[::2]
    wanted_edge = torch.cat([edge[kept], edge.new_zeros(loops.shape[1], edge.shape[1])])[order]
    torch.testing.assert_close(operator(untidy, strided_ptr), (node, wanted_edge))


@pytest.mark.emulated
@each_operator
def test_a_batch_of_no_graphs_has_no_rows(device, operator):
    assert [len(result) for result in run_on(device, operator, *collate([]))] == [0, 0]


@each_operator
def test_threads_do_not_change_the_result(batch, operator):
    threads, results = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(operator(*batch))
    finally:
        torch.set_num_threads(threads)
    assert_same(*results)


@each_operator
def test_torchscript(batch, operator):
    assert_same(torchscript.script(operator)(*batch), operator(*batch))


@each_operator
@pytest.mark.parametrize("pass_nodes", [False, True])
def test_one_compiled_graph_serves_all_sizes(device, batch, operator, pass_nodes):
    torch.compiler.reset()
    compiled = torch.compile(operator, backend="aot_eager", fullgraph=True, dynamic=True)
    smaller = [tensor.to(device) for tensor in collate([GRAPHS["drug"], GRAPHS["cubane"]])]
    for (edge_index, ptr), stance in [(batch, "default"), (smaller, "fail_on_recompile")]:
        with torch.compiler.set_stance(stance):
            result = compiled(edge_index, ptr, int(ptr[-1]) if pass_nodes else None)
        assert_same(result, operator(edge_index, ptr))


@pytest.mark.emulated
@each_operator
@pytest.mark.parametrize(
    ("edge_index", "ptr", "nodes", "error", "message"),
    [
        ([[0], [3]], [0, 3], None, IndexError, "names node 3"),
        ([[-1], [0]], [0, 3], None, IndexError, "names node -1"),
        ([[0], [2]], [0, 2, 3], None, ValueError, "joins graph 0 to graph 1"),
        ([[0], [1]], [1, 3], None, ValueError, "ptr must rise"),
        ([[0], [1]], [0, 4, 3], None, ValueError, "ptr must rise"),
        ([[0], [1]], [0, -3], None, ValueError, "ptr must rise"),
        ([[0], [1]], [0, 3], 4, ValueError, "ptr must rise from 0 to 4"),
        ([[0], [1]], [], None, ValueError, "ptr must be a vector"),
        ([[0], [1]], [[0, 3]], 3, ValueError, "ptr must have shape"),
        ([[0], [1]], [0.0, 3.0], None, TypeError, "ptr must be of type"),
        ([[0, 1]], [0, 3], None, ValueError, "edge_index must have shape"),
        ([[0.0], [1.0]], [0, 3], None, TypeError, "edge_index must be of type"),
        ([[0], [1]], [0, 2, 10_003], None, ValueError, "graph 1 has 10001 nodes.*10000"),
        ([[0], [1]], [0, 2**60], None, ValueError, "limited to 10000"),
    ],
)
def test_bad_input_is_refused(device, operator, edge_index, ptr, nodes, error, message):
    with pytest.raises(error, match=message):
        run_on(device, operator, torch.tensor(edge_index), torch.tensor(ptr), nodes)

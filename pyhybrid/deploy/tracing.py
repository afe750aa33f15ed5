"""Records a model and its backward pass as one flat list of operators, for any size of graph.

Running that list needs no autograd and repeats no work on the weights alone, which is most of the
time of a call on a small molecule. It is also the form that AOTInductor takes.
"""

import operator
from collections.abc import Callable

import torch
from torch import Tensor, fx
from torch.fx.experimental.proxy_tensor import make_fx

from pyhybrid.data import Batch
from pyhybrid.data.fields import field
from pyhybrid.deploy.description import input_widths
from pyhybrid.deploy.simplification import (
    fold_constants,
    scalars_to_tensors,
    skip_identities,
    sum_single_rows,
    work_in_place,
)
from pyhybrid.nn import Profile

# The tracer takes equal sizes to be equal always, so these are no width that a model can have.
ATOMS, EDGES = 10_007, 20_022


def blank_batch(profile: Profile) -> Batch:
    """The inputs of an `Evaluation`. Only their shapes and types count."""
    rows = {"graph": 1, "node": ATOMS, "edge": EDGES}
    integers = {"ptr": (2,), "edge_index": (2, EDGES), "numbers": (ATOMS,)}
    reals: dict[str, tuple[int, ...]] = {}
    for name, width in input_widths(profile).items():
        shapes = reals if "float" in field(name).dtype else integers
        shapes[name] = rows[field(name).level], width
    if profile.geometric:
        reals |= {"positions": (ATOMS, 3), "shifts": (EDGES, 3)}
    if profile.differentiated:
        reals |= {"owned": (ATOMS,), "inverse_volume": (1,)}
    kinds = (integers, torch.int64), (reals, torch.float64)
    return {n: torch.zeros(shape, dtype=t) for shapes, t in kinds for n, shape in shapes.items()}


def trace(function: Callable[[Batch], Batch], batch: Batch) -> fx.GraphModule:
    """A module that maps a batch to results as `function` does."""
    names: list[str] = []

    def flat(*tensors: Tensor) -> list[Tensor]:
        results = function(dict(zip(batch, tensors, strict=True)))
        names[:] = results
        return list(results.values())

    module = make_fx(flat, tracing_mode="symbolic", _allow_non_fake_inputs=True)(*batch.values())
    graph = module.graph
    graph.eliminate_dead_code()
    fold_constants(module)
    skip_identities(graph)
    sum_single_rows(graph)
    _use_dictionaries(graph, list(batch), names)
    graph.eliminate_dead_code()
    return fx.GraphModule(module, graph)


def scriptable(module: fx.GraphModule) -> fx.GraphModule:
    """TorchScript chooses an operator's overload itself, and follows the batch to its device."""
    graph = module.graph
    scalars_to_tensors(module)
    work_in_place(graph)
    (batch,) = graph.find_nodes(op="placeholder")
    with graph.inserting_after(batch):
        ptr = graph.call_function(operator.getitem, (batch, "ptr"))
    with graph.inserting_after(ptr):
        device = graph.call_function(getattr, (ptr, "device"))
    for node in graph.nodes:
        node.target = getattr(node.target, "overloadpacket", node.target)
        if node.kwargs.get("device") is not None:
            node.update_kwarg("device", device)
    graph.eliminate_dead_code(lambda node: node is not device and node is not ptr)
    return fx.GraphModule(module, graph)


def _use_dictionaries(graph: fx.Graph, arguments: list[str], results: list[str]) -> None:
    placeholders = list(graph.find_nodes(op="placeholder"))
    with graph.inserting_before(placeholders[0]):
        batch = graph.placeholder("batch", dict[str, Tensor])
        for node, name in zip(placeholders, arguments, strict=True):
            entry = graph.call_function(operator.getitem, (batch, name))
            node.replace_all_uses_with(entry, propagate_meta=True)
    for node in placeholders:
        graph.erase_node(node)
    (output,) = graph.find_nodes(op="output")
    output.args = (dict(zip(results, output.args[0], strict=True)),)

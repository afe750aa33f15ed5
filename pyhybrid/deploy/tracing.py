"""Records a model and its backward pass as one flat list of operators, for any size of graph.

Running that list needs no autograd and repeats no work on the weights alone, which is most of the
time of a call on a small molecule. It is also the form that AOTInductor takes.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx
from torch.fx.experimental.proxy_tensor import make_fx

from pyhybrid.data import Batch
from pyhybrid.data.fields import field
from pyhybrid.deploy.description import input_widths
from pyhybrid.nn.profile import Profile

# The tracer takes equal sizes to be equal always, so these are no width that a model can have.
ATOMS, EDGES = 10_007, 20_022

aten = torch.ops.aten
_IDENTITIES = (aten.detach.default, aten.alias.default)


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
    _fold_constants(module)
    for node in graph.nodes:
        if _is_identity(node):
            node.replace_all_uses_with(node.args[0])
    _use_dictionaries(graph, list(batch), names)
    graph.eliminate_dead_code()
    return fx.GraphModule(module, graph)


def scriptable(module: fx.GraphModule) -> fx.GraphModule:
    """TorchScript chooses an operator's overload itself, and follows the batch to its device."""
    graph = module.graph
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


def _is_identity(node: fx.Node) -> bool:
    whole_slice = node.target == aten.slice.Tensor and node.args[2:] == (0, 2**63 - 1)
    return whole_slice or node.target in _IDENTITIES


def _storage(node: Any) -> int | None:
    value = node.meta.get("val") if isinstance(node, fx.Node) else None
    return value.untyped_storage()._cdata if isinstance(value, Tensor) else None


def _fold_constants(module: fx.GraphModule) -> None:
    """Computes now what depends on no input, unless it is later changed in place."""
    graph = module.graph
    mutating = [n for n in graph.nodes if hasattr(n.target, "_schema") and n.is_impure()]
    changed = {_storage(node.args[0]) for node in mutating}
    known: dict[fx.Node, Any] = {}
    for node in graph.nodes:
        value = node.meta.get("val")
        if node.op == "get_attr":
            known[node] = operator.attrgetter(node.target)(module).detach()
        elif isinstance(value, torch.SymInt) and value.node.expr.is_number:
            known[node] = int(value)
        elif node.op == "call_function" and _storage(node) not in changed:
            if all(source in known for source in node.all_input_nodes):
                args, kwargs = fx.map_arg((node.args, node.kwargs), known.__getitem__)
                known[node] = node.target(*args, **kwargs)

    for number, (node, value) in enumerate(known.items()):
        users = [user for user in node.users if user not in known]
        if users and isinstance(value, Tensor):
            module.register_buffer(f"constant{number}", value)
            with graph.inserting_before(node):
                value = graph.get_attr(f"constant{number}")
        for user in users:
            substitute = {node: value}
            user.args, user.kwargs = fx.map_arg(
                (user.args, user.kwargs), lambda n, by=substitute: by.get(n, n)
            )


def _use_dictionaries(graph: fx.Graph, arguments: list[str], results: list[str]) -> None:
    placeholders = list(graph.find_nodes(op="placeholder"))
    with graph.inserting_before(placeholders[0]):
        batch = graph.placeholder("batch", dict[str, Tensor])
        for node, name in zip(placeholders, arguments, strict=True):
            node.replace_all_uses_with(graph.call_function(operator.getitem, (batch, name)))
    for node in placeholders:
        graph.erase_node(node)
    (output,) = graph.find_nodes(op="output")
    output.args = (dict(zip(results, output.args[0], strict=True)),)

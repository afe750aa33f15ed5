"""Rewrites of a traced graph that leave its results as they are, and spare it some operators."""

import operator
from typing import Any

import torch
from torch import Tensor, fx

aten = torch.ops.aten
_IN_PLACE = {
    aten.add.Tensor: aten.add_.Tensor,
    aten.sub.Tensor: aten.sub_.Tensor,
    aten.mul.Tensor: aten.mul_.Tensor,
    aten.div.Tensor: aten.div_.Tensor,
}


def fold_constants(module: fx.GraphModule) -> None:
    """Computes now what depends on no input, unless it is later changed in place."""
    nodes = list(module.graph.nodes)
    mutating = [node for node in nodes if hasattr(node.target, "_schema") and node.is_impure()]
    changed = {_storage(node.args[0]) for node in mutating}
    known: dict[fx.Node, Any] = {}
    for node in nodes:
        value, fixed = node.meta.get("val"), all(x in known for x in node.all_input_nodes)
        if node.op == "get_attr":
            known[node] = operator.attrgetter(node.target)(module).detach()
        elif isinstance(value, torch.SymInt) and value.node.expr.is_number:
            known[node] = int(value)
        elif node.op == "call_function" and fixed and _storage(node) not in changed:
            args, kwargs = fx.map_arg((node.args, node.kwargs), known.__getitem__)
            known[node] = node.target(*args, **kwargs)

    for node, value in known.items():
        if isinstance(value, Tensor) and any(user not in known for user in node.users):
            known[node] = _constant(module, node, value)
    for node in nodes:
        if node not in known:
            node.args, node.kwargs = fx.map_arg((node.args, node.kwargs), lambda x: known.get(x, x))


def skip_identities(graph: fx.Graph) -> None:
    for node in graph.nodes:
        whole_slice = node.target == aten.slice.Tensor and node.args[2:] == (0, 2**63 - 1)
        if whole_slice or node.target in (aten.detach.default, aten.alias.default):
            node.replace_all_uses_with(node.args[0])


def scalars_to_tensors(module: fx.GraphModule) -> None:
    """Torch would otherwise wrap and convert each number anew in every call."""
    for node in module.graph.nodes:
        if node.target in _IN_PLACE and isinstance(number := node.args[1], int | float):
            value = torch.tensor(number, dtype=node.meta["val"].dtype)
            node.update_arg(1, _constant(module, node, value))


def work_in_place(graph: fx.Graph) -> None:
    """Arithmetic overwrites its first operand, if that is like its result and never read again."""
    last_reader = {_storage(x): node for node in graph.nodes for x in node.all_input_nodes}
    borrowed = {None} | {_storage(node) for node in graph.nodes if _is_borrowed(node)}
    for node in graph.nodes:
        if node.target in _IN_PLACE:
            storage, other = map(_storage, node.args[:2])
            spare = storage != other and storage not in borrowed and last_reader[storage] is node
            if spare and _layout(node.args[0]) == _layout(node):
                node.target = _IN_PLACE[node.target]


def _is_borrowed(node: fx.Node) -> bool:
    """Whether it is a field of the batch, or a view of a constant."""
    source = node.all_input_nodes[0].op if node.all_input_nodes else ""
    is_view = getattr(node.target, "is_view", False)
    return source == "placeholder" or (source == "get_attr" and is_view)


def _constant(module: fx.GraphModule, before: fx.Node, value: Tensor) -> fx.Node:
    module.register_buffer(name := f"constant_for_{before.name}", value)
    with module.graph.inserting_before(before):
        return module.graph.get_attr(name)


def _storage(node: Any) -> int | None:
    """Views of one tensor have the same. A folded constant has None."""
    value = node.meta.get("val") if isinstance(node, fx.Node) else None
    return value.untyped_storage()._cdata if isinstance(value, Tensor) else None


def _layout(node: fx.Node) -> str:
    """As text, since comparing symbolic sizes would make the tracer assume the answer."""
    value = node.meta["val"]
    return str((value.dtype, value.shape, value.stride()))

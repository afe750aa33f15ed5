"""Settles each target's kind, and reads its labels."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from pyhybrid.config import TargetConfig
from pyhybrid.data.cells import may_be_grouped
from pyhybrid.data.names import matching
from pyhybrid.errors import InputError, unknown_choice
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.base import Labels
from pyhybrid.tasks.column import Column


def check_kinds(targets: Sequence[TargetConfig]) -> None:
    for target in targets:
        if target.kind not in ("auto", *TASKS):
            raise unknown_choice("kind of target", target.kind, ["auto", *TASKS])


def read_targets(
    targets: Sequence[TargetConfig], columns: Sequence[Column]
) -> tuple[list[Labels], dict[int, str]]:
    """The targets in the order of the model's outputs; and by record, why a cell is unusable."""
    check_kinds(targets)
    kinds = [_kind(target, column) for target, column in zip(targets, columns, strict=True)]
    read = []
    causes: dict[int, str] = {}
    for target, column, kind in zip(targets, columns, kinds, strict=True):
        if not len(column.numbers) and not column.texts:
            raise InputError(f"{column.source}: target {column.name!r} has no values")
        # Among binary targets, a column of zeros alone is one whose positives are yet to come.
        if target.kind == "auto" and "binary" in kinds and column.numbers.tolist() in ([0], [1]):
            kind = "binary"
        if (width := column.values.shape[1]) not in (1, TASKS[kind].label_width):
            raise InputError(
                f"{column.source}: {column.name!r} has {width} values per atom; "
                "only forces can have several, so set `kind: forces` if they are minus the gradient"
            )
        if target.sum_to is not None and not (kind == "regression" and column.per_atom):
            raise InputError(f"{column.name!r} has a `sum_to`, but is not a number per atom")
        if target.derivative_of and not TASKS[kind].derivative:
            raise InputError(f"{column.name!r} has a `derivative_of`, but is not forces or stress")
        if not TASKS[kind].reads_text(column):
            causes |= _unusable_cells(column)
            column = dataclasses.replace(column, texts={})
        weight = target.weight or TASKS[kind].default_weight
        read.append(TASKS[kind].read(dataclasses.replace(target, kind=kind, weight=weight), column))
    read.sort(key=lambda labels: (labels.per_atom, TASKS[labels.config.kind].derivative))
    return _link_derivatives(read), causes


def _kind(target: TargetConfig, column: Column) -> str:
    if target.kind != "auto":
        return target.kind
    if target.sum_to is not None:
        return "regression"
    return next(kind for kind, task in TASKS.items() if task.claims(column))


def _unusable_cells(column: Column) -> dict[int, str]:
    """Raises where skipping would hide a misreading."""
    for row, text in column.texts.items():
        if may_be_grouped(text):
            advice = "write numbers with a decimal point and no thousands separator"
            raise column.error(row, f", which is ambiguous; {advice}")
    if column.mostly_text:
        advice = "if these are classes, set `kind: multiclass`"
        raise column.error(min(column.texts), f", and the column is mostly text; {advice}")
    rows = [*column.texts, *np.flatnonzero(np.isinf(column.values).any(1))]
    return {int(column.records[row]): f"{column.cell(row)}, not a finite number" for row in rows}


def _link_derivatives(targets: list[Labels]) -> list[Labels]:
    """Names the energy in each derivative, and makes its readout a sum."""
    derivatives = [t.config for t in targets if TASKS[t.config.kind].derivative]
    if not derivatives:
        return targets
    if len({config.kind for config in derivatives}) < len(derivatives):
        raise InputError("a model has at most one target of forces and one of stress")
    scalars = {
        t.config.name: t.config for t in targets if t.config.kind == "regression" and not t.per_atom
    }
    if named := {config.derivative_of for config in derivatives if config.derivative_of}:
        energies = [found for name in named for found in matching(name, scalars)]
    else:
        likely = matching("energy", scalars) or [n for n in scalars if "energy" in n.lower()]
        energies = likely or list(scalars)
    if len(set(energies)) != 1:
        advice = f"set `derivative_of` to one of {', '.join(scalars)}"
        raise InputError(
            f"{derivatives[0].name!r} is the derivative of one energy; "
            + (advice if scalars else "name that as a target too")
        )
    energy = scalars[energies[0]]
    if energy.readout == "mean":
        raise InputError(f"{energy.name!r} is differentiated, so its readout must be `sum`")
    changed = {c.name: dataclasses.replace(c, derivative_of=energy.name) for c in derivatives}
    changed[energy.name] = dataclasses.replace(energy, readout="sum")
    return [dataclasses.replace(t, config=changed.get(t.config.name, t.config)) for t in targets]

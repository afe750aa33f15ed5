"""Settles each target's kind, and reads its labels."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from pyhybrid.config import TargetConfig
from pyhybrid.data.cells import may_be_grouped, one_spelling
from pyhybrid.data.names import matching
from pyhybrid.errors import InputError, unknown_choice
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.base import Labels
from pyhybrid.tasks.column import Column


def check_kinds(targets: Sequence[TargetConfig]) -> None:
    for target in targets:
        if target.kind not in ("auto", *TASKS):
            raise unknown_choice("kind of target", target.kind, ["auto", *TASKS])


def settle_targets(targets: Sequence[TargetConfig], digests: Sequence[Column]) -> list[Labels]:
    """The targets in the order of the model's outputs."""
    check_kinds(targets)
    spellings = {column.name: one_spelling(column.texts.values()) for column in digests}
    columns = [_respelt(column, spellings[column.name]) for column in digests]
    kinds = [_kind(target, column) for target, column in zip(targets, columns, strict=True)]
    read = []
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
        spelling = spellings[column.name] if TASKS[kind].reads_text(column) else None
        if spelling is None:
            _check_numbers(column)
        weight = target.weight or TASKS[kind].default_weight
        config = dataclasses.replace(target, kind=kind, weight=weight)
        labels = TASKS[kind].read(config, _respelt(column, spelling))
        read.append(dataclasses.replace(labels, spellings=spelling))
    read.sort(key=lambda labels: (labels.per_atom, TASKS[labels.config.kind].derivative))
    return _link_derivatives(read)


def encode(labels: Labels, column: Column) -> np.ndarray:
    """The labels of some graphs, as the loss takes them."""
    return TASKS[labels.config.kind].encode(labels, _respelt(column, labels.spellings))


def unusable_cells(labels: Labels, column: Column) -> dict[int, str]:
    """By record, why its cell cannot be a label."""
    if labels.spellings is not None:
        return {}
    _check_numbers(column)
    rows = [*column.texts, *np.flatnonzero(np.isinf(column.values).any(1))]
    return {int(column.records[row]): f"{column.cell(row)}, not a finite number" for row in rows}


def _respelt(column: Column, spellings: dict[str, str] | None) -> Column:
    if not column.texts:
        return column
    if spellings is None:
        return dataclasses.replace(column, texts={})
    texts = {row: spellings.get(text, text) for row, text in column.texts.items()}
    return dataclasses.replace(column, texts=texts)


def _kind(target: TargetConfig, column: Column) -> str:
    if target.kind != "auto":
        return target.kind
    if target.sum_to is not None:
        return "regression"
    return next(kind for kind, task in TASKS.items() if task.claims(column))


def _check_numbers(column: Column) -> None:
    """Raises where skipping would hide a misreading."""
    for row, text in column.texts.items():
        if may_be_grouped(text):
            advice = "write numbers with a decimal point and no thousands separator"
            raise column.error(row, f", which is ambiguous; {advice}")
    if column.mostly_text:
        advice = "if these are classes, set `kind: multiclass`"
        raise column.error(min(column.texts), f", and the column is mostly text; {advice}")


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

"""Choosing targets among the labels, and judging their cells."""

from collections.abc import Mapping, Sequence

import numpy as np

from pyhybrid.data.cells import may_be_grouped
from pyhybrid.data.labels import Label, LabelSummary
from pyhybrid.data.names import matching
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.errors import InputError, unknown_choice


def resolve_targets(
    source: str, wanted: Sequence[str], labels: Mapping[str, LabelSummary]
) -> list[str]:
    """The file's own names for the wanted targets; if none is wanted, the only candidate."""
    candidates = [
        name
        for name, label in labels.items()
        if label.width == 1 and label.numbers > label.texts and name.lower() != SPLIT_COLUMN
    ]
    if not wanted:
        if len(candidates) == 1:
            return candidates
        kind = "several columns" if candidates else "no column"
        listed = ", ".join((candidates or list(labels))[:40]) or "none"
        raise InputError(f"{source} has {kind} of numbers; name a target (choices: {listed})")
    names: list[str] = []
    for target in wanted:
        matches = matching(target, labels)
        if not matches:
            raise InputError(f"{source}: {unknown_choice('target', target, candidates or labels)}")
        name, *others = matches
        if others:
            raise InputError(f"{source}: target {target!r} could be {name!r} or {others[0]!r}")
        if name in names:
            raise InputError(f"{source}: target {name!r} is given twice")
        if labels[name].width > 1:
            raise InputError(
                f"{source}: {name!r} has {labels[name].width} values per atom; "
                "only targets with one value per atom or per graph are supported"
            )
        names.append(name)
    return names


def unusable_cells(
    source: str,
    name: str,
    label: Label,
    summary: LabelSummary,
    records: np.ndarray,
    offsets: np.ndarray,
) -> dict[int, str]:
    """By record, why a target's cell is unusable. Raises where skipping would hide a misreading."""
    texts = {graph: text for graph, text in enumerate(label.texts) if text}
    for row in np.flatnonzero(np.isinf(label.values)):
        texts[int(offsets.searchsorted(row, "right")) - 1] = str(label.values[row, 0])
    causes = {}
    for graph, text in texts.items():
        where, cell = f"{source}, record {records[graph]}", f"{name!r} is {text[:60]!r}"
        if may_be_grouped(text):
            raise InputError(
                f"{where}: {cell}, which is ambiguous; "
                "write numbers with a decimal point and no thousands separator"
            )
        if summary.texts > summary.numbers:
            raise InputError(f"{where}: {cell}; a target needs numbers, but this is mostly text")
        causes[int(records[graph])] = f"{cell}, not a finite number"
    return causes

"""Choosing targets and extra inputs among the labels."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Mapping, Sequence

from pyhybrid.config import TargetConfig
from pyhybrid.data.manifest import LabelSummary
from pyhybrid.data.names import matching, without_cif_prefix
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.errors import InputError, unknown_choice

_IDENTIFIER = re.compile(r"(.*[\W_])?(id|idx|index|cid|name|title|no\.?)|#", re.IGNORECASE)

Wanted = Sequence[str | TargetConfig]


def choose_columns(
    source: str, wanted: Wanted, extra: Sequence[str], labels: Mapping[str, LabelSummary]
) -> tuple[list[TargetConfig], list[str]]:
    """The targets and the extra inputs, under the file's own names.

    A column that a target has to sum to is an input too.
    """
    numeric = [
        name
        for name, label in labels.items()
        if label.numbers > label.texts and name.lower() != SPLIT_COLUMN
    ]

    def find(role: str, name: str) -> list[str]:
        return _find(source, role, name, labels, numeric or labels)

    inputs = [found for name in extra for found in find("input", name)]
    candidates = [name for name in numeric if labels[name].width == 1 and name not in inputs]
    targets: dict[str, TargetConfig] = {}
    for entry in wanted or _default_targets(source, candidates, labels):
        target = TargetConfig(entry) if isinstance(entry, str) else entry
        if isinstance(target.sum_to, str):
            total, *others = find("total", target.sum_to)
            if others or labels[total].level != "graph":
                raise InputError(
                    f"{source}: the total {target.sum_to!r} is not one value per graph"
                )
            target = dataclasses.replace(target, sum_to=total)
            inputs.append(total)
        for name in find("target", target.name):
            if name in targets:
                raise InputError(f"{source}: target {name!r} is given twice")
            targets[name] = dataclasses.replace(target, name=name)
    for name in inputs:
        if name in targets:
            raise InputError(f"{source}: {name!r} is a target, so it cannot be an input too")
    return list(targets.values()), list(dict.fromkeys(inputs))


def _default_targets(
    source: str, candidates: list[str], labels: Mapping[str, LabelSummary]
) -> list[str]:
    candidates = [name for name in candidates if not _IDENTIFIER.fullmatch(name)]
    binary = [name for name in candidates if labels[name].flags == labels[name].numbers]
    if len(candidates) == 1 or (candidates and binary == candidates):
        return candidates
    kind = "several columns" if candidates else "no column"
    listed = ", ".join((candidates or list(labels))[:40]) or "none"
    raise InputError(f"{source} has {kind} of numbers; name a target (choices: {listed})")


def _find(
    source: str, role: str, name: str, labels: Collection[str], choices: Collection[str]
) -> list[str]:
    """The label of that name, or else the numbered ones that a vector was split into."""
    matches = matching(name, labels) or matching(without_cif_prefix(name), labels)
    if len(matches) > 1:
        raise InputError(f"{source}: {role} {name!r} could be {matches[0]!r} or {matches[1]!r}")
    numbered = (f"{name}_{i}" for i in itertools.count())
    if found := matches or list(itertools.takewhile(labels.__contains__, numbered)):
        return found
    if len(similar := [label for label in choices if name.lower() in label.lower().split("_")]) > 1:
        raise InputError(f"{source}: unknown {role} {name!r}; choose among {', '.join(similar)}")
    raise InputError(f"{source}: {unknown_choice(role, name, choices)}")

"""The extra inputs that the user names, as fields of the graphs."""

from collections.abc import Mapping, Sequence

import numpy as np

from pyhybrid.data.fields import field
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.labels import Label
from pyhybrid.data.manifest import LabelSummary

# By the field that holds them, the inputs' names and widths.
Extras = dict[str, dict[str, int]]


def group_extras(names: Sequence[str], labels: Mapping[str, LabelSummary]) -> Extras:
    extras: Extras = {}
    for name in names:
        holder = "graph_inputs" if labels[name].level == "graph" else "atom_inputs"
        extras.setdefault(holder, {})[name] = labels[name].width
    return extras


def add_extras(
    graphs: Graphs, extras: Extras, labels: Mapping[str, Label]
) -> tuple[Graphs, dict[int, str]]:
    """The graphs with those fields; and by graph, why it lacks an input."""
    columns = {}
    causes: dict[int, str] = {}
    for holder, widths in extras.items():
        level, parts = field(holder).level, []
        for name, width in widths.items():
            values = np.full((graphs.rows(level), width), np.nan)
            if name in labels and labels[name].values.shape == values.shape:
                values = labels[name].values
            parts.append(values)
            rows = np.flatnonzero(~np.isfinite(values).all(1))
            needed = "a number" if width == 1 else f"{width} numbers"
            cause = f"the input {name!r} is missing, or is not {needed}"
            lacking = graphs.offsets[level].searchsorted(rows, "right") - 1
            causes |= dict.fromkeys(lacking.tolist(), cause + " per atom" * (level == "node"))
        columns[holder] = np.hstack(parts)
    return graphs.with_columns(columns) if columns else graphs, causes

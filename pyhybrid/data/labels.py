"""All that a block says about its graphs: any of it may later be chosen as a target."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pyhybrid.data.blocks import Block
from pyhybrid.data.cells import ColumnParser, is_none
from pyhybrid.data.fields import Level
from pyhybrid.data.manifest import LabelSummary
from pyhybrid.data.names import entry_named
from pyhybrid.data.records import UNNAMED
from pyhybrid.errors import InputError


@dataclass(frozen=True)
class Label:
    """A column, frame key or per-atom array, over the graphs of a block."""

    values: np.ndarray  # [graphs or nodes, width]; NaN where there is no number.
    texts: list[str]  # Per graph, what stands in place of a number. Empty if nothing does.


@dataclass(frozen=True)
class LabelFacts:
    """Of one block, by label."""

    summaries: dict[str, LabelSummary]
    first_records: dict[str, int]
    votes: dict[str, int]  # Its own, for decimal commas against points.
    commas: dict[str, bool]  # Whether they were taken as decimal, where that made a difference.


def read_labels(
    source: str, block: Block, first_record: int, votes: Mapping[str, int]
) -> tuple[dict[str, Label], LabelFacts]:
    """`votes` are those of the blocks before it."""
    labels, facts, usable = {}, LabelFacts({}, {}, {}, {}), block.usable

    def declare(name: str, level: Level, width: int, record: int) -> None:
        facts.first_records.setdefault(name, record)
        _add(source, facts.summaries, name, LabelSummary(level, width), record)

    for name, cells in block.columns.items():
        if not name.startswith(UNNAMED):
            declare(name, "graph", 1, first_record)
            parser = ColumnParser(votes.get(name, 0))
            values, texts = parser.parse([cells[i] for i in usable])
            labels[name] = Label(values[:, None], texts if any(texts) else [])
            facts.votes[name] = parser.votes_for_comma - votes.get(name, 0)
            if parser.votes_mattered:
                facts.commas[name] = parser.votes_for_comma > 0
    offsets = block.graphs.offsets["node"]
    for graph, i in enumerate(usable):
        for name, values in block.records[i].arrays.items():
            declare(name, "node", values.shape[1], first_record + i)
            if name not in labels:
                labels[name] = Label(np.full((offsets[-1], values.shape[1]), np.nan), [])
            labels[name].values[offsets[graph] : offsets[graph + 1]] = values
    for name, label in labels.items():
        summary = facts.summaries[name]
        summary.numbers = int(np.isfinite(label.values).sum())
        summary.flags = int(((label.values == 0) | (label.values == 1)).sum())
        summary.texts = sum(not is_none(text) for text in label.texts if text)
    return labels, facts


def misread_blocks(blocks: Iterable[LabelFacts]) -> dict[int, dict[str, int]]:
    """Those that took commas otherwise than the blocks up to them suggest, with the right votes."""
    misread = {}
    votes: Counter[str] = Counter()
    for number, facts in enumerate(blocks):
        if any((votes[n] + facts.votes[n] > 0) != taken for n, taken in facts.commas.items()):
            misread[number] = dict(votes)
        votes.update(facts.votes)
    return misread


def summarise(source: str, blocks: Iterable[LabelFacts]) -> dict[str, LabelSummary]:
    totals: dict[str, LabelSummary] = {}
    for facts in blocks:
        for name, summary in facts.summaries.items():
            _add(source, totals, name, summary, facts.first_records[name])
    return totals


def _add(
    source: str, totals: dict[str, LabelSummary], name: str, more: LabelSummary, record: int
) -> None:
    total = totals.setdefault(name, LabelSummary(more.level, more.width))
    if (total.level, total.width) != (more.level, more.width):
        raise InputError(
            f"{source}, record {record}: {name!r} has {more.width} value(s) per {more.level}, "
            f"but elsewhere {total.width} per {total.level}"
        )
    total.numbers += more.numbers
    total.texts += more.texts
    total.flags += more.flags


def read_named(block: Block, names: Collection[str]) -> dict[str, Label]:
    """Only these labels, matched in any case. An array of the wrong shape gives NaN."""
    labels = {}
    records = [block.records[i] for i in block.usable] if names else []
    for name in names:
        arrays = [entry_named(name, record.arrays) for record in records]
        if width := next((values.shape[1] for values in arrays if values is not None), 0):
            shapes = [(size, width) for size in block.graphs.node_counts]
            parts = [
                values if values is not None and values.shape == shape else np.full(shape, np.nan)
                for values, shape in zip(arrays, shapes, strict=True)
            ]
            labels[name] = Label(np.concatenate(parts), [])
        else:
            values, _ = ColumnParser().parse([entry_named(name, r.columns) or "" for r in records])
            labels[name] = Label(values[:, None], [])
    return labels

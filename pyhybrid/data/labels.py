"""All that a block says about its graphs: any of it may later be chosen as a target."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyhybrid.data.blocks import Block
from pyhybrid.data.cells import ColumnParser, is_none
from pyhybrid.data.fields import Level
from pyhybrid.data.names import matching
from pyhybrid.data.records import UNNAMED
from pyhybrid.errors import InputError


@dataclass(frozen=True)
class Label:
    """A column, frame key or per-atom array, over the graphs of a block."""

    values: np.ndarray  # [graphs or nodes, width]; NaN where there is no number.
    texts: list[str]  # Per graph, what stands in place of a number. Empty if nothing does.


@dataclass
class LabelSummary:
    level: Level
    width: int
    numbers: int = 0  # How many cells hold a number, and how many other text.
    texts: int = 0
    flags: int = 0  # How many of the numbers are 0 or 1.


class LabelReader:
    """Takes the labels from the blocks of one file, and sums them up."""

    def __init__(self, source: str) -> None:
        self.summaries: dict[str, LabelSummary] = {}
        self._source = source
        self._parsers: dict[str, ColumnParser] = defaultdict(ColumnParser)

    def read(self, block: Block, first_record: int) -> dict[str, Label]:
        labels = {}
        usable = block.usable
        for name, cells in block.columns.items():
            if not name.startswith(UNNAMED):
                self._declare(name, "graph", 1, first_record)
                values, texts = self._parsers[name].parse([cells[i] for i in usable])
                labels[name] = Label(values[:, None], texts if any(texts) else [])
        offsets = block.graphs.offsets["node"]
        for graph, i in enumerate(usable):
            for name, values in block.records[i].arrays.items():
                self._declare(name, "node", values.shape[1], first_record + i)
                if name not in labels:
                    labels[name] = Label(np.full((offsets[-1], values.shape[1]), np.nan), [])
                labels[name].values[offsets[graph] : offsets[graph + 1]] = values
        for name, label in labels.items():
            self.summaries[name].numbers += int(np.isfinite(label.values).sum())
            self.summaries[name].flags += int(((label.values == 0) | (label.values == 1)).sum())
            self.summaries[name].texts += sum(not is_none(text) for text in label.texts if text)
        return labels

    def _declare(self, name: str, level: Level, width: int, record: int) -> None:
        summary = self.summaries.setdefault(name, LabelSummary(level, width))
        if (summary.level, summary.width) != (level, width):
            raise InputError(
                f"{self._source}, record {record}: {name!r} has {width} value(s) per {level}, "
                f"but elsewhere {summary.width} per {summary.level}"
            )


def read_named(block: Block, names: Collection[str]) -> dict[str, Label]:
    """Only these labels, matched in any case. An array of the wrong shape gives NaN."""
    labels = {}
    records = [block.records[i] for i in block.usable] if names else []
    for name in names:
        arrays = [_entry(name, record.arrays) for record in records]
        if width := next((values.shape[1] for values in arrays if values is not None), 0):
            shapes = [(size, width) for size in block.graphs.node_counts]
            parts = [
                values if np.shape(values) == shape else np.full(shape, np.nan)
                for values, shape in zip(arrays, shapes, strict=True)
            ]
            labels[name] = Label(np.concatenate(parts), [])
        else:
            values, _ = ColumnParser().parse([_entry(name, r.columns) or "" for r in records])
            labels[name] = Label(values[:, None], [])
    return labels


def _entry(name: str, entries: dict[str, Any]) -> Any:
    return next((entries[key] for key in matching(name, entries)), None)

"""What a reader's benchmark consists of, our side of it, and the check that both sides agree."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data import Block, read_blocks
from pyhybrid.data.cells import ColumnParser
from pyhybrid.data.labels import read_labels
from pyhybrid.data.sources import open_source

# Of one record or of many, by our names. Arrays are compared after flattening and joining.
Facts = Sequence[Mapping[str, Any]]


class Case(NamedTuple):
    work: str  # With {} for the count.
    count: int  # The usual one.
    make: Callable[[Path, int], Any]  # Gives the input; files go in the folder.
    ours: Callable[[Any], Facts]
    baselines: dict[str, Callable[[Any], Facts]]
    ordered: bool = True  # Libraries list the images of a crystal's sites in orders of their own.


def our_structures(path: Path) -> Facts:
    records = list(open_source(path, InputConfig()).records())
    facts = []
    for record in records:
        record.complete()
        assert not record.error, record.error
        item = record.item
        facts.append({"numbers": item.numbers, "positions": item.positions, "cell": item.cell})
        facts[-1] |= record.arrays
    names = records[0].columns
    return [*facts, {n: ColumnParser().parse([r.columns[n] for r in records])[0] for n in names}]


def our_graphs(path: Path) -> Facts:
    return facts_of(read_blocks(path, InputConfig()))


def facts_of(blocks: Iterable[Block]) -> Facts:
    facts = []
    for block in blocks:
        assert not any(block.errors), block.errors
        labels, _ = read_labels("", block, 1, {})
        values = {name: label.values for name, label in labels.items()}
        facts.append({**block.graphs.columns, "edge_counts": block.graphs.edge_counts, **values})
    return facts


def check_agreement(case: Case, ours: Facts, baseline: str, theirs: Facts) -> None:
    """A name that starts with _ is work that the baseline did in a form of its own."""
    names = {name for part in theirs for name in part if not name.startswith("_")}
    assert len(names) > 1, f"{baseline} gave too little to compare"
    for name in names:
        found, expected = (
            np.concatenate([np.ravel(part[name]) for part in facts if name in part])
            for facts in (ours, theirs)
        )
        if not case.ordered:
            found, expected = np.sort(found), np.sort(expected)
        message = f"{case.work}: {name} against {baseline}"
        np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=message)

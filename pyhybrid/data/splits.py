"""Which graphs train, validate and test."""

import sys
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.names import matching
from pyhybrid.errors import InputError

SPLIT_COLUMN = "split"
SCAFFOLD_COLUMN = "murcko_scaffold"
SPLITS = ("train", "validation", "test")
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_of(cell: str) -> str:
    """The split that a cell of the split column names, or ""."""
    return _SPELLINGS.get(cell.lower(), "")


def column_for(settings: InputConfig, names: Collection[str]) -> str | None:
    """The column that the splits follow from, if any."""
    wanted = {"auto": SPLIT_COLUMN, "scaffold": SCAFFOLD_COLUMN}.get(settings.split)
    return next(iter(matching(wanted, names)), None) if wanted else None


def group_of(cell: str, settings: InputConfig) -> str:
    """What a cell of that column names: a scaffold, a split, or "" for neither."""
    return sys.intern(cell) if settings.split == "scaffold" else split_of(cell)


def make_splits(
    count: int, given: Sequence[str] | None, settings: InputConfig, seed: int
) -> dict[str, np.ndarray]:
    """Sorted graph indices per split. `given` names each graph's split or scaffold."""
    scaffolds, given = (given, None) if settings.split == "scaffold" else (None, given)
    if given is None:
        if settings.validation_fraction + settings.test_fraction >= 1:
            raise InputError(
                "input.validation_fraction and test_fraction leave nothing to train on"
            )
        splits = {"train": np.arange(count)}
        fractions = {"test": settings.test_fraction, "validation": settings.validation_fraction}
    else:
        names = np.array(given, str)
        splits = {split: np.flatnonzero(names == split) for split in SPLITS}
        fractions = {} if "validation" in given else {"validation": settings.validation_fraction}

    pool = np.random.default_rng(seed).permutation(splits["train"])
    available = len(pool)
    for split, fraction in fractions.items():
        size = max(1, round(fraction * available)) if fraction else 0
        if scaffolds and size:
            splits[split], pool = _whole_scaffolds(pool, scaffolds, size, split)
        else:
            splits[split], pool = pool[:size], pool[size:]
    if not len(pool):
        marked = "" if given is None else ", marked 'train',"
        raise InputError(f"{available} usable record(s){marked} are too few to train on")
    splits["train"] = pool
    return {split: np.sort(splits[split]) for split in SPLITS}


def _whole_scaffolds(
    pool: np.ndarray, scaffolds: Sequence[str], size: int, split: str
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` graphs of the shuffled pool, and the rest, with no scaffold in both.

    A scaffold that would fill more than half of them stays behind, so that none rules the metrics.
    """
    groups: dict[str, list[int]] = defaultdict(list)
    for graph in np.sort(pool).tolist():
        groups[scaffolds[graph]].append(graph)
    # By where its first graph fell, so that a large scaffold is no likelier than a small one.
    led_by = {graphs[0]: graphs for graphs in groups.values()}
    taken: list[int] = []
    for graphs in filter(None, map(led_by.get, pool.tolist())):
        if len(graphs) <= min(max(1, size // 2), size - len(taken)):
            taken += graphs
    if not taken:
        raise InputError(
            f"its {len(groups)} scaffold(s) are too few or too large for a {split} set"
        )
    return np.array(taken), pool[~np.isin(pool, taken)]

"""Which graphs train, validate and test."""

from collections.abc import Sequence

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.errors import InputError

SPLIT_COLUMN = "split"
SPLITS = ("train", "validation", "test")
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_of(cell: str) -> str:
    """The split that a cell of the split column names, or ""."""
    return _SPELLINGS.get(cell.lower(), "")


def make_splits(
    count: int, given: Sequence[str] | None, settings: InputConfig, seed: int
) -> dict[str, np.ndarray]:
    """Sorted graph indices per split. `given` names each graph's split, if the file does."""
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
        splits[split], pool = pool[:size], pool[size:]
    if not len(pool):
        marked = "" if given is None else ", marked 'train',"
        raise InputError(f"{available} usable record(s){marked} are too few to train on")
    splits["train"] = pool
    return {split: np.sort(splits[split]) for split in SPLITS}

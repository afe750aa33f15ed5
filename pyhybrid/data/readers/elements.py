"""Elements, from the many ways in which files spell them."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from pyhybrid.elements import ELEMENTS
from pyhybrid.errors import InputError

_NUMBER = re.compile(r"[0-9]+(\.[0-9]*)?([eE]\+?[0-9]+)?")  # also 6.0, and numpy's 6.000e+00


def atomic_numbers(spellings: Sequence[str], labels: bool = False) -> np.ndarray:
    """Of symbols in any case, atomic numbers, or types such as O2- and C_3.

    With `labels` they are names of sites, where CA1 may be a carbon or calcium.
    """
    numbers = {spelling: _atomic_number(spelling, labels) for spelling in dict.fromkeys(spellings)}
    return np.fromiter(map(numbers.__getitem__, spellings), int, len(spellings))


@functools.lru_cache(4096)
def _atomic_number(spelling: str, label: bool) -> int:
    from ase.data import atomic_numbers

    known = atomic_numbers | {"D": 1}
    if _NUMBER.fullmatch(spelling) and float(spelling) in range(ELEMENTS + 1):
        return int(float(spelling))
    letters = re.split(r"[^A-Za-z]", spelling)[0]
    if letters in known or (not label and letters.title() in known):
        return known[letters.title()]
    # Ow and HW1 are common. Other types, such as Qq or Wat, are not guessed at.
    starts = {letters[:2].title(), letters[:1].upper()} & known.keys()
    if label and letters[:2] in known:
        return known[letters[:2]]
    if label and len(starts) > 1:
        raise InputError(f"its site {spelling!r} could be {' or '.join(sorted(starts))}")
    if len(starts) == 1 and (starts & {"H", "C", "N", "O"} or letters[:2].title() in starts):
        return known[starts.pop()]
    raise InputError(f"it has the unknown element {spelling!r}")

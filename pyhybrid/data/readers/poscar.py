"""VASP's POSCAR and CONTCAR."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from pyhybrid._native import to_floats
from pyhybrid.config import InputConfig
from pyhybrid.data.atoms import PERIODIC, Structure
from pyhybrid.data.records import Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    lines = list(file.lines(errors="replace"))
    yield Record(name=file.stem, steps=(functools.partial(_parse, lines),), size=len(lines))


def _parse(lines: list[str], record: Record) -> None:
    if len(lines) < 8:
        raise InputError(f"it has only {len(lines)} lines, too few for a POSCAR")
    if counts := _counts(lines[5]):
        lines = [*lines[:5], _elements(lines[0], len(counts)), *lines[5:]]
    counts, symbols = _counts(lines[6]), lines[5].split()
    if not 0 < len(counts) <= len(symbols):
        raise InputError("it is not a valid POSCAR: it lacks a line of elements and one of counts")
    mode, *rows = lines[7 + lines[7].lstrip().startswith(("S", "s")) :] or [""]
    if (stated := sum(counts)) > len(rows):
        raise InputError(f"it should have {stated} atoms, but has {len(rows)} lines for them")
    if not mode.strip():
        raise InputError("it is not a valid POSCAR: no line says Direct or Cartesian")
    cell, coordinates = _vectors(lines[2:5]), _vectors(rows[:stated])
    cell *= (scale := _scale(lines[1], cell))
    cartesian = mode.lstrip().startswith(("C", "c", "K", "k"))
    positions = coordinates * scale if cartesian else coordinates @ cell
    numbers = np.array([_number(symbol) for symbol in symbols[: len(counts)]]).repeat(counts)
    record.item = Structure(numbers, positions, cell, PERIODIC)


def _vectors(lines: list[str]) -> np.ndarray:
    """Flags and comments may follow the numbers."""
    cells = [cell for line in lines for cell in line.split()[:3]]
    try:
        values = to_floats(cells)
    except ValueError as error:
        raise InputError(f"it is not a valid POSCAR: {one_line(error)}") from None
    if len(cells) != 3 * len(lines):
        raise InputError("it is not a valid POSCAR: a line has fewer than three numbers")
    return values.reshape(-1, 3)


def _scale(line: str, cell: np.ndarray) -> np.ndarray:
    """One factor, one for each axis, or minus the volume."""
    factors = []
    with contextlib.suppress(ValueError):
        for word in line.split()[:3]:
            factors.append(float(word))
    if len(factors) == 1 and factors[0] < 0:
        with np.errstate(all="ignore"):  # A cell without volume is refused later.
            return np.cbrt(-np.array(factors) / np.linalg.det(cell))
    if len(factors) != 1 and not (len(factors) == 3 and min(factors) > 0):
        raise InputError("it is not a valid POSCAR: its scale is not one number, or three above 0")
    return np.array(factors)


def _number(potential: str) -> int:
    """VASP may name the potential, as in Na_pv/6a2f546d."""
    from ase.data import atomic_numbers

    symbol = potential.partition("/")[0].partition("_")[0]
    if symbol not in atomic_numbers:
        raise InputError(f"it has the unknown element {symbol!r}")
    return atomic_numbers[symbol]


def _counts(line: str) -> list[int]:
    return list(map(int, itertools.takewhile(str.isdecimal, line.partition("!")[0].split())))


def _elements(comment: str, count: int) -> str:
    """VASP 4 has no line of elements, and by custom they are in the comment."""
    from ase.data import chemical_symbols

    symbols = []
    for word in re.findall(r"[A-Za-z0-9]+", comment):
        parts = re.findall(r"[A-Z][a-z]*|[a-z]+", word)
        if set(parts) <= set(chemical_symbols[1:]):
            symbols += parts
    if len(symbols) != count:
        raise InputError(
            f"it has no line of elements, and its comment {comment.strip()[:40]!r} does not name "
            f"exactly {count}; add that line above the counts"
        )
    return " ".join(symbols) + "\n"

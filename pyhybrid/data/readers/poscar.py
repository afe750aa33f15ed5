"""VASP's POSCAR and CONTCAR, through ASE."""

import functools
import io
import itertools
import re
from collections.abc import Iterator

from pyhybrid.config import InputConfig
from pyhybrid.data.records import Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    lines = list(file.lines(errors="replace"))
    yield Record(name=file.stem, steps=(functools.partial(_parse, lines),), size=len(lines))


def _parse(lines: list[str], record: Record) -> None:
    import ase
    from ase.io.vasp import read_vasp_configuration

    if len(lines) < 8:
        raise InputError(f"it has only {len(lines)} lines, too few for a POSCAR")
    if counts := _counts(lines[5]):
        lines = [*lines[:5], _elements(lines[0], len(counts)), *lines[5:]]
    if (stated := sum(_counts(lines[6]))) > len(lines) - 8:
        raise InputError(f"it should have {stated} atoms, but has {len(lines) - 8} lines for them")
    try:
        atoms = read_vasp_configuration(io.StringIO("".join(lines)))
    except KeyError as error:
        raise InputError(f"it has the unknown element {error}") from None
    except Exception as error:  # ASE lets all kinds through.
        raise InputError(f"it is not a valid POSCAR: {one_line(error)}") from None
    record.item = ase.Atoms(atoms.numbers, atoms.positions, cell=atoms.cell, pbc=True)


def _counts(line: str) -> list[int]:
    return list(map(int, itertools.takewhile(str.isdecimal, line.partition("!")[0].split())))


def _elements(comment: str, count: int) -> str:
    """VASP 4 has no line of elements, and by custom they are in the comment.

    ASE would take the first few of however many it finds there.
    """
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

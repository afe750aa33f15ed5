"""Finding the header of a table of labels, which has no column that it must name."""

from collections.abc import Sequence

from pyhybrid.data.cells import is_number, is_word
from pyhybrid.data.rows import DELIMITERS, Reading
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_WITNESSES = 20  # How many rows show which columns hold numbers.


def find_header(file: File, readings: list[Reading]) -> Reading:
    """The first line with most of its cells filled, by the delimiter that cuts the most lines.

    A comma comes last, since it may be a decimal one.
    """

    def header(delimiter: str) -> tuple[int, bool, Reading] | None:
        lines = [line for line in readings if line.delimiter == delimiter and len(line.cells) > 1]
        # The first cell always counts, since pandas leaves it empty above an index.
        filled = [1 + sum(bool(cell.strip()) for cell in line.cells[1:]) for line in lines]
        usual = max(2, sorted(filled)[len(filled) // 2] - 1) if lines else 0
        first = next((line for line, n in zip(lines, filled, strict=True) if n >= usual), None)
        return (len(lines), delimiter != ",", first) if first else None

    if not (headers := list(filter(None, map(header, DELIMITERS)))):
        raise InputError(f"{file} is not a table with a column of names and one of labels")
    return max(headers)[2]


def looks_like_second_header(header: list[str], rows: Sequence[list[str]], key: int) -> bool:
    """Whether the first row has words where the others have numbers, and is not one of units."""
    below = rows[1 : 1 + _WITNESSES]
    numeric = {i for row in below for i, cell in enumerate(row) if is_number(cell)} - {key}
    if not numeric or not all(is_word(_cell(rows[0], i)) for i in numeric):
        return False
    of_units = _cell(rows[0], key).lower() in ("", "-", "unit", "units")
    return not (of_units and all(_cell(header, i) for i in numeric))


def _cell(row: list[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""

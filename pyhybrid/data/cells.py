"""Numbers in text cells, as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"}
_POINT = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def _tidy(cell: str) -> str:
    return cell.strip().replace("\N{MINUS SIGN}", "-").replace("*^", "e")


def is_number(cell: str) -> bool:
    return bool(_POINT.fullmatch(_tidy(cell)) or _COMMA.fullmatch(_tidy(cell)))


def is_word(cell: str) -> bool:
    """Whether it starts with a letter, and does not stand for a missing value."""
    return cell[:1].isalpha() and cell.lower() not in _MISSING and not is_none(cell)


def is_none(text: str) -> bool:
    """The word is kept as text: it is a class among words, and a missing label among numbers."""
    return text.lower() == "none"


def may_be_grouped(cell: str) -> bool:
    """Whether a mark in it may separate thousands, as in 1,234."""
    return bool(_GROUPED.fullmatch(_tidy(cell)))


def one_spelling(texts: Iterable[str]) -> dict[str, str]:
    """Active, active and ACTIVE become the first of them. Symbols, like R and r or CoO, do not."""
    first: dict[str, str] = {}
    spelling = {}
    for text in texts:
        plain = text.isalpha() and text in (text.lower(), text.upper(), text.title())
        any_case = plain and (len(text) > 2 or text.lower() == "no")
        spelling[text] = first.setdefault(text.lower(), text) if any_case else text
    return spelling


class ColumnParser:
    """Parses one column, block by block.

    Commas are decimal if the cells that can be read in one way only, such as 0,5 against 0.5,
    mostly have them.
    """

    def __init__(self, votes_for_comma: int = 0) -> None:
        self.votes_for_comma, self.votes_mattered = votes_for_comma, False

    def parse(self, cells: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        """The values, NaN for none, and the text of each cell that is neither number nor empty."""
        tidied = {cell: _tidy(cell) for cell in set(cells)}
        points, others = {}, {}
        for cell, text in tidied.items():
            if _POINT.fullmatch(text):
                points[cell] = text
                grouped, votes = text[-4:-3] == "." and _GROUPED.fullmatch(text), -("." in text)
            elif text[:1].isalpha():  # Words and SMILES need no further look.
                continue
            else:
                others[cell] = text
                grouped, votes = _GROUPED.fullmatch(text), bool(_COMMA.fullmatch(text))
            self.votes_mattered |= bool(grouped) or votes > 0
            self.votes_for_comma += 0 if grouped else votes
        if self.votes_for_comma > 0:
            numbers = {cell: _with_comma(text) for cell, text in (points | others).items()}
        else:
            numbers = dict(zip(points, map(float, points.values()), strict=True))
        values = {cell: value for cell, value in numbers.items() if math.isfinite(value)}
        texts = {
            cell: cell.strip()
            for cell, text in tidied.items()
            if cell not in values and text.lower() not in _MISSING
        }
        column = np.array([values.get(cell, math.nan) for cell in cells], float)
        return column, [texts.get(cell, "") for cell in cells]


def _with_comma(text: str) -> float:
    if "." in text and _GROUPED.fullmatch(text):
        return math.nan
    text = text.replace(",", ".")
    return float(text) if _POINT.fullmatch(text) else math.nan

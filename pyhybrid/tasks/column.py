"""A target's labels as the file gives them, over a whole data set."""

import functools
from dataclasses import dataclass

import numpy as np

from pyhybrid.errors import InputError


@dataclass(frozen=True)
class Column:
    source: str
    name: str
    per_atom: bool
    values: np.ndarray  # [rows, width]; NaN where there is no number.
    texts: dict[int, str]  # By row, what stands in place of a number.
    records: np.ndarray  # Each row's record number.

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """The distinct ones, sorted."""
        return np.unique(self.values[np.isfinite(self.values)])

    @property
    def whole(self) -> bool:
        return bool(len(self.numbers) and (self.numbers % 1 == 0).all())

    @property
    def mostly_text(self) -> bool:
        return bool(len(self.texts) > np.isfinite(self.values).sum())

    @property
    def words(self) -> set[str]:
        """The distinct texts, if they look like classes and not like ids or misread numbers."""
        distinct = set(self.texts.values())
        numeric = any(text[0] in "+-<>~." or text[0].isdigit() for text in distinct)
        unlike = numeric or len(self.numbers) or 2 * len(distinct) > len(self.texts)
        return set() if unlike else distinct

    def cell(self, row: int) -> str:
        return f"{self.name!r} is {self.texts.get(row, str(self.values[row, 0]))[:60]!r}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.source}, record {self.records[row]}: {self.cell(row)}{cause}")

    def as_classes(self) -> tuple[np.ndarray, list[int | str]]:
        """Each row's class as its position [rows, 1] among the sorted classes; and those."""
        values = self.values[:, 0]
        known = np.isfinite(values)
        if len(fractional := np.flatnonzero(known)[values[known] % 1 != 0]):
            raise self.error(fractional[0], "; a class is a whole number or a text")
        codes = np.where(known, self.numbers.searchsorted(values), np.nan)
        words = enumerate(sorted(set(self.texts.values())), len(self.numbers))
        code_of = {word: code for code, word in words}
        codes[list(self.texts)] = [code_of[text] for text in self.texts.values()]
        return codes[:, None], [*map(int, self.numbers), *code_of]

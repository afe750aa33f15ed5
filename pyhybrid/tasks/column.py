"""A target's labels as the file gives them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyhybrid.errors import InputError

MOST_CLASSES = 10_000


@dataclass(frozen=True)
class Column:
    """The rows of some graphs; or a digest of a whole set, with the first row of each value."""

    source: str
    name: str
    per_atom: bool
    values: np.ndarray  # [rows, width]; NaN where there is no number.
    texts: dict[int, str]  # By row, what stands in place of a number.
    records: np.ndarray  # Each row's record number.
    number_count: int = 0  # In a digest: how many numbers and texts the whole set has.
    text_count: int = 0

    def digest(self, more: "Column") -> "Column":
        """This digest with later rows. It stops growing once they cannot be classes."""
        known = np.flatnonzero(np.isfinite(more.values).any(1))
        number_count = self.number_count + int(np.isfinite(more.values).sum())
        rows = np.zeros(0, int)
        if not len(self.numbers) or (self.whole and len(self.numbers) <= MOST_CLASSES):
            distinct, first = np.unique(more.values[known, 0], return_index=True)
            rows = known[first[~np.isin(distinct, self.numbers)]]
        if more.texts and len(self.texts) <= MOST_CLASSES:
            first_of = {text: row for row, text in reversed(more.texts.items())}
            new = first_of.keys() - self.texts.values()
            rows = np.concatenate([rows, np.array([first_of[text] for text in new], int)])
        rows.sort()
        placed = enumerate(rows.tolist(), len(self.values))
        return replace(
            self,
            values=np.concatenate([self.values, more.values[rows]]),
            texts=self.texts | {at: more.texts[row] for at, row in placed if row in more.texts},
            records=np.concatenate([self.records, more.records[rows]]),
            number_count=number_count,
            text_count=self.text_count + len(more.texts),
        )

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """The distinct ones, sorted."""
        return np.unique(self.values[np.isfinite(self.values)])

    @property
    def whole(self) -> bool:
        return bool(len(self.numbers) and (self.numbers % 1 == 0).all())

    @property
    def mostly_text(self) -> bool:
        return self.text_count > self.number_count

    @property
    def words(self) -> set[str]:
        """The distinct texts, if they look like classes and not like ids or misread numbers."""
        distinct = set(self.texts.values())
        numeric = any(text[0] in "+-<>~." or text[0].isdigit() for text in distinct)
        unlike = numeric or len(self.numbers) or len(distinct) > self.text_count / 2
        return set() if unlike or len(distinct) > MOST_CLASSES else distinct

    def cell(self, row: int) -> str:
        return f"{self.name!r} is {self.texts.get(row, str(self.values[row, 0]))[:60]!r}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.source}, record {self.records[row]}: {self.cell(row)}{cause}")

    def classes(self) -> list[int | str]:
        """The distinct values, sorted."""
        values = self.values[:, 0]
        known = np.isfinite(values)
        if len(fractional := np.flatnonzero(known)[values[known] % 1 != 0]):
            raise self.error(fractional[0], "; a class is a whole number or a text")
        classes: list[int | str] = [*map(int, self.numbers), *sorted(set(self.texts.values()))]
        if len(classes) > MOST_CLASSES:
            raise InputError(f"{self.source}: {self.name!r} has over {MOST_CLASSES:,} classes")
        return classes

    def codes(self, classes: Sequence[int | str]) -> np.ndarray:
        """Each row's class as its position [rows, 1] among `classes`."""
        code_of: dict[object, float] = {value: code for code, value in enumerate(classes)}
        values = self.values[:, 0]
        by_number = np.array([*(code_of[x] for x in self.numbers.tolist()), np.nan])
        codes = by_number[np.where(np.isfinite(values), self.numbers.searchsorted(values), -1)]
        codes[list(self.texts)] = [code_of[text] for text in self.texts.values()]
        return codes[:, None]

"""Tables of numbers with commas and no header, as OGB and TU write them."""

from collections.abc import Iterator

import numpy as np

from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_CHUNK_ROWS = 1 << 16


def read_numbers(file: File, whole: bool = False, width: int | None = None) -> np.ndarray:
    chunks = list(_chunks(file, whole, width))
    return np.concatenate(chunks) if chunks else np.zeros((0, width or 0), int)


class Rows:
    """Hands out a table's rows in order, holding few of them. The first rows decide its type."""

    def __init__(self, file: File, whole: bool = False, width: int | None = None) -> None:
        self._file, self._chunks = file, _chunks(file, whole, width)
        self._held = next(self._chunks, np.zeros((0, width or 0), int))
        self.width, self.whole = self._held.shape[1], self._held.dtype.kind == "i"

    def take(self, count: int) -> np.ndarray:
        if count <= len(self._held):
            rows, self._held = self._held[:count], self._held[count:]
            return rows
        parts = [self._held]
        while sum(map(len, parts)) < count:
            if (chunk := next(self._chunks, None)) is None:
                raise InputError(f"{self._file} has fewer rows than the graphs need")
            if self.whole and chunk.dtype.kind != "i":
                raise InputError(f"{self._file} starts with integers, but goes on with floats")
            parts.append(chunk)
        rows = np.concatenate(parts)
        self._held = rows[count:]
        return rows[:count]

    def check_exhausted(self) -> None:
        if len(self._held) or next(self._chunks, None) is not None:
            raise InputError(f"{self._file} has more rows than the graphs need")


def _chunks(file: File, whole: bool, width: int | None) -> Iterator[np.ndarray]:
    import pandas as pd

    with file.open() as stream:
        try:
            for frame in pd.read_csv(
                stream, header=None, chunksize=_CHUNK_ROWS, skipinitialspace=True, low_memory=False
            ):
                values = frame.to_numpy()
                if width and values.shape[1] != width:
                    raise InputError(f"{file} has {values.shape[1]} column(s), not {width}")
                if whole and values.dtype.kind == "f" and (abs(values) < 2**53).all():
                    values = values if (values % 1).any() else values.astype(int)
                if values.dtype.kind not in ("i" if whole else "if"):
                    numbers = frame.apply(pd.to_numeric, errors="coerce")
                    faulty = numbers % 1 != 0 if whole else numbers.isna() & frame.notna()
                    row = faulty.any(axis=1).idxmax()
                    cells = ", ".join(map(str, frame.loc[row]))[:80]
                    expected = "integers" if whole else "numbers"
                    raise InputError(f"{file}, row {row + 1}: expected {expected}, not {cells!r}")
                yield values
        except pd.errors.EmptyDataError:
            return
        except pd.errors.ParserError as error:
            raise InputError(f"{file}: {str(error).rpartition('error: ')[2].strip()}") from None

"""Text files, plain or compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from pyhybrid.errors import InputError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_suffix(path: Path) -> str:
    """The suffix that tells the format: .csv for both a.csv and A.CSV.GZ."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def open_text(path: Path, mode: str, encoding: str) -> TextIO:
    return _OPENERS.get(path.suffix.lower(), open)(path, mode, encoding=encoding, newline="")


def read_lines(path: Path) -> Iterator[str]:
    try:
        with open_text(path, "rt", "utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except EOFError:
        raise InputError(f"{path} is cut short: its compressed data end too early") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None

"""Files, plain or compressed, on a disk or in an archive."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any, TextIO

from pyhybrid.errors import InputError, one_line

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK = 1 << 16  # characters
_DAMAGE = (OSError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)

Opened = contextlib.AbstractContextManager[IO[bytes]]


def plain_name(path: PurePath) -> PurePath:
    """a.csv for both a.csv and folder/a.csv.gz."""
    return PurePath("".join(stem_and_suffix(path.name)))


def stem_and_suffix(name: str) -> tuple[str, str]:
    """a and .csv for folder/a.csv.gz. pathlib would take as long as reading a small file."""
    stem, suffix = _split(name.rpartition("/")[2])
    return _split(stem) if suffix.lower() in _OPENERS else (stem, suffix)


def _split(name: str) -> tuple[str, str]:
    dot = name.rfind(".")
    return (name[:dot], name[dot:]) if 0 < dot < len(name) - 1 else (name, "")


def format_suffix(path: PurePath | str) -> str:
    """The suffix that tells the format: .csv for both a.csv and A.CSV.GZ."""
    return stem_and_suffix(path if isinstance(path, str) else path.name)[1].lower()


def open_text(path: Path, mode: str, encoding: str) -> TextIO:
    return _OPENERS.get(path.suffix.lower(), open)(path, mode, encoding=encoding, newline="")


@contextlib.contextmanager
def reading(where: object) -> Iterator[None]:
    """Turns the faults of disks, decompressors and decoders into InputError."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{where} is not UTF-8 text; save it as UTF-8") from None
    except EOFError:
        raise InputError(f"{where} is cut short: its compressed data end too early") from None
    except _DAMAGE as error:
        cause = one_line(getattr(error, "strerror", None) or error)
        raise InputError(f"{where} cannot be read: {cause}") from None


@dataclass(frozen=True)
class File:
    """What a reader is given. It prints as its whole path."""

    path: Path  # A member of an archive has the archive's path, and then its own.
    member: Callable[[], Opened] | None = None  # Opens it, if it is in an archive.

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    @property
    def stem(self) -> str:
        return stem_and_suffix(self.path.name)[0]

    def open_raw(self) -> Opened:
        return self.member() if self.member else self.path.open("rb")

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, decompressed."""
        decompressed = _OPENERS.get(self.path.suffix.lower(), contextlib.nullcontext)
        with reading(self), self.open_raw() as raw, decompressed(raw) as stream:
            yield stream

    def lines(self, errors: str = "strict") -> Iterator[str]:
        with self.open() as stream:
            yield from io.TextIOWrapper(stream, "utf-8-sig", errors)

    def sections(self, start: str) -> Iterator[str]:
        """Its text, cut before each line that starts with this pattern; much faster than by lines.

        The first section may be empty. What is not UTF-8, such as an author's name, is replaced.
        """
        cut = re.compile(f"\n(?={start})")
        pending: list[str] = []
        with self.open() as stream:
            text = io.TextIOWrapper(stream, "utf-8-sig", "replace")
            while chunk := text.read(_CHUNK) + text.readline():
                first, *others = cut.split("\n" + chunk)
                pending.append(first[1:] + "\n" * bool(first and others))
                for i, other in enumerate(others, 1):
                    yield "".join(pending)
                    pending = [other + "\n" * (i < len(others))]
        yield "".join(pending)

    @contextlib.contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A plain file with its content, for a library that takes nothing but a path."""
        if not self.member and self.path.suffix.lower() not in _OPENERS:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, plain_name(self.path))
            with self.open() as stream, copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
            yield copy

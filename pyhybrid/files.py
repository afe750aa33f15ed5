"""Writes that lose nothing: atomic, under a lock, and never over a file of another kind."""

import contextlib
import fcntl
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from pyhybrid.errors import InputError

PARTIAL = ".partial-"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pyhybrid")


@contextlib.contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at; on success it becomes `path`.

    After a crash or a full disk, `path` is as it was. A file replaces an older one; a folder
    must not exist yet.
    """
    try:
        yield from _write_beside(path)
    except OSError as error:
        if error.errno and (error.filename is None or PARTIAL in str(error.filename)):
            error.filename, error.filename2 = str(path), None
        raise


def _write_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        for written in (scratch, *scratch.rglob("*")):
            flush(written)
        scratch.replace(path)


def flush(path: Path) -> None:
    """Wait until a file or a folder's entries are on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def locked(folder: Path, wait: bool) -> Iterator[None]:
    """Make the folder and keep others out. If one is in it, wait, or raise BlockingIOError."""
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as opened:
            try:
                opened.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                _lock(descriptor, wait)
                same = os.path.samestat(os.fstat(descriptor), folder.stat())
            except FileNotFoundError:
                same = False
            if same:  # else its last holder removed it
                yield
                return


def _lock(descriptor: int, wait: bool) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        raise
    except OSError:  # some cluster file systems have no locks
        pass


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def check_replaceable(path: Path, command: str, wrote: Callable[[Path], bool]) -> None:
    """A command's `--out` replaces only an empty file, or one that the command `wrote` before."""
    if not path.exists():
        return
    with contextlib.suppress(InputError, zipfile.BadZipFile):
        if path.is_file() and (not path.stat().st_size or wrote(path)):
            return
    raise InputError(f"{path} exists, and `{command}` did not write it; choose another --out")

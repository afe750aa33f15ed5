"""Folders, tar and zip archives and patterns, as one thing: files by relative name."""

import contextlib
import copy
import functools
import glob
import os
import re
import shutil
import tarfile
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from pyhybrid.data.text import File, Opened, format_suffix, reading
from pyhybrid.errors import InputError

_TARS = (".tar", ".tgz", ".tbz2", ".txz")


class Folder(Mapping[str, File]):
    """Its files at any depth, without hidden ones. Names are as in "raw/edge.csv.gz".

    They come in natural order, or for a tar archive in its own: read in that order, the archive is
    decompressed once. Nothing is extracted.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # For each name, what the archive needs to find it; None for a file on disk.
        self._places: dict[str, Any] = {}
        self._open: Callable[[Any], Opened] | None = None
        self.base = _archive_around(path) or (path if path.exists() else _fixed_part(path))
        self._pattern = path.relative_to(self.base).as_posix().replace("**/", "")
        with reading(self.base):
            if self.base.is_dir():
                self._list_files(_walk(path) if path.is_dir() else self._matching(path))
            elif format_suffix(self.base) in _TARS:
                self._list_tar()
            else:
                self._list_zip()

    def __str__(self) -> str:
        return str(self.path)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, name: str) -> File:
        place = self._places[name]
        return File(self.base / name, functools.partial(self._member, place) if place else None)

    def only(self, names: Iterable[str]) -> "Folder":
        """A view of these files. It is far smaller than a dictionary of them."""
        view = copy.copy(self)
        view._places = {name: self._places[name] for name in names}
        return view

    @contextlib.contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A real folder, for a library that needs one. An archive is copied to a scratch folder."""
        if self._open is None:
            yield self.base
            return
        with tempfile.TemporaryDirectory() as scratch:
            for name, file in self.items():
                (path := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                with reading(file), file.open_raw() as stream, path.open("wb") as target:
                    shutil.copyfileobj(stream, target)
            yield Path(scratch)

    def _member(self, place: Any) -> Opened:
        assert self._open
        try:
            return self._open(place)
        except RuntimeError as error:  # zipfile's, for a password or an unknown compression
            raise InputError(f"{self} cannot be read: {error}") from None

    def _add(self, name: str, place: Any) -> None:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        # This also leaves out "..", so no name leads out of the folder.
        if any(map(_is_hidden, parts)):
            return
        if not place or self._pattern == "." or PurePosixPath(*parts).match(self._pattern):
            self._places["/".join(parts)] = place

    def _matching(self, pattern: Path) -> Iterator[str]:
        return (Path(path).relative_to(self.base).as_posix() for path in _matches(pattern))

    def _list_files(self, names: Iterator[str]) -> None:
        for name in sorted(names, key=_order):
            self._add(name, None)

    def _list_zip(self) -> None:
        archive = zipfile.ZipFile(self.base)
        self._open = functools.partial(archive.open)
        weakref.finalize(self._open, archive.close)
        for member in sorted(archive.infolist(), key=lambda member: _order(member.filename)):
            if not member.is_dir():
                self._add(member.filename, member)

    def _list_tar(self) -> None:
        archive: Any = tarfile.open(self.base)  # noqa: SIM115
        self._open = functools.partial(_tar_member, self.base, idle := [archive])
        weakref.finalize(self._open, _close_all, idle)
        while member := archive.next():
            archive.members.clear()  # It would keep each member's whole header.
            if member.isfile():
                self._add(member.name, (member.offset_data, member.size, member.sparse))
            elif member.islnk() and (place := self._places.get(os.path.normpath(member.linkname))):
                self._add(member.name, place)
        # tarfile takes a missing or damaged header for the end. Reading on checks gzip's sum too.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(1 << 20)[: tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
            raise InputError(f"{self.base} is cut short or damaged, after {len(self)} file(s)")


def is_folder(path: Path) -> bool:
    """Whether it is a folder, an archive, or a pattern that matches files."""
    if path.exists():
        return path.is_dir() or _is_archive(path)
    return bool(_archive_around(path)) or any(_matches(path))


def _is_archive(path: Path) -> bool:
    return format_suffix(path) in (*_TARS, ".zip") and path.is_file()


def _archive_around(pattern: Path) -> Path | None:
    """As for mofs.tar.gz/*.cif, which matches at any depth."""
    return next(filter(_is_archive, pattern.parents), None)


def _matches(pattern: Path) -> Iterator[str]:
    return filter(os.path.isfile, glob.iglob(str(pattern), recursive=True))  # noqa: PTH207


def _fixed_part(pattern: Path) -> Path:
    return next(parent for parent in pattern.parents if parent.is_dir())


def _walk(path: Path) -> Iterator[str]:
    """The names of its files, relative to it."""

    def fail(error: OSError) -> None:
        raise error

    seen = set()  # Links may lead in a circle.
    for root, folders, files in os.walk(path, onerror=fail, followlinks=True):
        first_visit = (real := os.path.realpath(root)) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if first_visit and not _is_hidden(name))
        place = Path(root).relative_to(path).as_posix()
        prefix = "" if place == "." else f"{place}/"
        yield from (prefix + name for name in files if first_visit)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db")


def _order(name: str) -> list[Any]:
    """frame2 comes before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]


@contextlib.contextmanager
def _tar_member(
    path: Path, idle: list[tarfile.TarFile], place: tuple[int, int, Any]
) -> Iterator[Any]:
    """Each open member has a stream of its own: going back in one means decompressing anew."""
    archive = idle.pop() if idle else tarfile.open(path)  # noqa: SIM115
    member = tarfile.TarInfo()
    member.offset_data, member.size, member.sparse = place
    try:
        yield archive.extractfile(member)
    finally:
        idle.append(archive)


def _close_all(archives: list[tarfile.TarFile]) -> None:
    for archive in archives:
        archive.close()

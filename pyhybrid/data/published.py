"""A data set by name: finds the publisher's files, or fetches them, for the usual readers."""

import fnmatch
import functools
import glob

from pyhybrid.config import InputConfig
from pyhybrid.data.checksums import checksum_of
from pyhybrid.data.contents import Contents
from pyhybrid.data.download import download
from pyhybrid.data.file_source import Files
from pyhybrid.data.folders import Folder, is_folder
from pyhybrid.data.readers import FOLDER_READERS, reader_by_name
from pyhybrid.data.records import Kind
from pyhybrid.data.rows import TABLES
from pyhybrid.data.text import File
from pyhybrid.datasets import DATASETS, Named
from pyhybrid.errors import InputError
from pyhybrid.files import cache_folder


class _Chosen(dict[str, File]):
    """Files of several folders and archives, which messages call by one name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __str__(self) -> str:
        return self._name


class PublishedFiles(Files):
    def __init__(self, named: Named, settings: InputConfig, training: bool) -> None:
        self._published, self._offline = DATASETS[named.name], named.folder is not None
        if not named.folder:
            (cache_folder() / "downloads").mkdir(parents=True, exist_ok=True)
        super().__init__(named.folder or cache_folder() / "downloads", settings, training)
        self.name = named.name

    def __str__(self) -> str:
        return self.name

    @functools.cached_property
    def kind(self) -> Kind:
        return self._published.kind

    def checksum(self) -> str:
        """An archive counts as one file."""
        paths = {
            folder.path if file.member else file.path: None
            for folder, files in self._found
            for file in files.values()
        }
        return checksum_of((path.name, File(path)) for path in paths)

    @functools.cached_property
    def _contents(self) -> Contents:
        chosen = _Chosen(self.name)
        for _, files in self._found:
            chosen.update(files)
        for reader in FOLDER_READERS:
            if reader.claims(chosen):  # type: ignore[arg-type]
                return Contents(reader, {"": chosen})
        tables = [file for file in chosen.values() if file.suffix in TABLES]
        parts = {name: file for name, file in chosen.items() if file.suffix not in TABLES}
        if not parts:
            raise InputError(f"{self._path} does not have the layout of {self.name}")
        return Contents(reader_by_name(next(iter(parts.values()))), parts, tables)

    @functools.cached_property
    def _found(self) -> list[tuple[Folder, dict[str, File]]]:
        """For each pattern, its files in the first place that has any. Archives come first."""
        if not is_folder(self._path):
            raise InputError(f"{self._path} is neither a folder nor an archive")
        if not self._offline:
            self._download()
        saved = [self._path / name for name in self._published.downloads]
        archives = [path for path in saved if path.is_file() and is_folder(path)]
        folders = [*map(Folder, archives), Folder(self._path)]
        found = []
        for pattern in self._published.files:
            places = ((folder, _matches(folder, pattern)) for folder in folders)
            if not (place := next((place for place in places if place[1]), None)):
                raise InputError(f"{self._path} has no {pattern}; {self._by_hand()}")
            found.append(place)
        return found

    def _download(self) -> None:
        for name, url in self._published.downloads.items():
            try:
                if not (self._path / name).exists():
                    download(url, self._path / name)
            except ConnectionError as error:
                raise InputError(f"cannot download {url}: {error}; {self._by_hand()}") from None

    def _by_hand(self) -> str:
        wanted = ", ".join(f"{url} as {name}" for name, url in self._published.downloads.items())
        return f"save {wanted} in a folder, and pass --data {self.name}:FOLDER"


def _matches(folder: Folder, pattern: str) -> dict[str, File]:
    """One of each file that is there both plain and compressed."""
    by_plain_name = {name.removesuffix(".gz"): name for name in folder}
    names = [
        name
        for plain, name in by_plain_name.items()
        if fnmatch.fnmatchcase(plain.rpartition("/")[2], pattern)
    ]
    if len(names) > 1 and not glob.has_magic(pattern):
        raise InputError(f"{folder} has both {names[0]} and {names[1]}; name the folder of one")
    return {name: folder[name] for name in names}

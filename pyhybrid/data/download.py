"""Fetching a publisher's file. It appears only when it is whole."""

import http.client
import shutil
import ssl
import urllib.error
import urllib.request
from pathlib import Path

from pyhybrid.data.folders import Folder
from pyhybrid.data.text import File
from pyhybrid.errors import InputError
from pyhybrid.files import atomic_path
from pyhybrid.log import log

_TIMEOUT = 60  # Seconds of silence.
_PIECE = 1 << 20


def download(url: str, path: Path) -> None:
    """Raises ConnectionError for any fault of the network, the server or what it sent."""
    log.info(f"Downloading {url}")
    with atomic_path(path) as scratch:
        _fetch(url, scratch)
        try:
            _check(scratch)
        except InputError as error:
            raise ConnectionError(str(error).replace(str(scratch), "what arrived")) from None


def _fetch(url: str, path: Path) -> None:
    from tqdm import tqdm

    request = urllib.request.Request(url, headers={"User-Agent": "pyhybrid"})
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
            size = response.length
            with (
                path.open("wb") as file,
                tqdm.wrapattr(file, "write", size, desc=path.name, disable=None) as counted,
            ):
                shutil.copyfileobj(response, counted, _PIECE)
    except (urllib.error.URLError, http.client.HTTPException, TimeoutError, ssl.SSLError) as error:
        raise ConnectionError(str(error)) from None
    if size not in (None, arrived := path.stat().st_size):
        raise ConnectionError(f"only {arrived:,} of {size:,} bytes arrived")


def _check(path: Path) -> None:
    """The publishers state no digests, but reading an archive through checks its own."""
    with path.open("rb") as file:
        start = file.read(100).lstrip().lower()
    if not start or start.startswith((b"<!doctype", b"<html")):
        raise InputError(f"{path} is empty or a web page")
    for member in Folder(path).values() if path.suffix == ".zip" else [File(path)]:
        with member.open() as stream:
            while stream.read(_PIECE):
                pass

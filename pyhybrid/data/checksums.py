"""SHA-256 of files, by which a store knows that it or its input has changed."""

import hashlib
import json
from collections.abc import Iterable

from pyhybrid.data.text import File, reading


def checksum(file: File) -> str:
    with reading(file), file.open_raw() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def checksum_of(files: Iterable[tuple[object, File | None]]) -> str:
    """Of the names too. For None, only the name counts."""
    digest = hashlib.sha256()
    for name, file in files:
        digest.update(json.dumps([name, file and checksum(file)]).encode())
    return digest.hexdigest()

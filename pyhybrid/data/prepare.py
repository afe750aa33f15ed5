"""Turning a file into a store, at a given path or in the user's cache."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from pyhybrid.config import GraphKind, InputConfig
from pyhybrid.data.checksums import checksum
from pyhybrid.data.draft import Draft
from pyhybrid.data.encodings import EncodersFor
from pyhybrid.data.manifest import check_store, is_store
from pyhybrid.data.shaping import shaping
from pyhybrid.data.source_base import Source
from pyhybrid.data.sources import open_source
from pyhybrid.data.targets import Wanted
from pyhybrid.data.text import File
from pyhybrid.data.writing import write_draft
from pyhybrid.errors import InputError
from pyhybrid.files import cache_folder
from pyhybrid.ranks import World


def prepare_store(
    data: Path | Source,
    store: Path,
    settings: InputConfig,
    encoders_for: EncodersFor,
    targets: Wanted = (),
    world: World | None = None,
) -> None:
    """Write a store. An older one at that path is replaced once the new one is complete.

    All labels are kept; `targets` are only checked, against the first block.
    """
    if os.path.lexists(store) and not is_store(store):
        raise InputError(f"{store} exists and is not a pyhybrid store; choose another path")
    source, ranks = open_source(data, settings), world or World()
    key = ranks.on_first(lambda: _key(source, settings, encoders_for))
    _write(source, store.resolve(), key, settings, encoders_for, targets, ranks)


def cached_store(
    data: Path | Source,
    settings: InputConfig,
    encoders_for: EncodersFor,
    targets: Wanted = (),
    world: World | None = None,
) -> Path:
    """The source if it is a store; else its store in the cache, prepared now if need be."""
    if isinstance(data, Path) and is_store(data):
        return data
    source, ranks = open_source(data, settings), world or World()
    cache = cache_folder()
    store = ranks.on_first(lambda: cache / f"{_key(source, settings, encoders_for)}.bp")
    if ranks.on_first(store.exists):
        try:
            check_store(store, ranks)
        except InputError:
            ranks.on_first(lambda: shutil.rmtree(store, ignore_errors=True))
        else:
            return store
    # Of jobs that race, the first writes it and the others wait.
    _write(source, store, store.stem, settings, encoders_for, targets, ranks, store.exists)
    return store


def _key(source: Source, settings: InputConfig, encoders_for: EncodersFor) -> str:
    encoders = [[encoder.key for encoder in encoders_for(kind)] for kind in get_args(GraphKind)]
    # With this package's code in the key, a mended reader never meets its predecessor's output.
    code = [checksum(File(path)) for path in sorted(Path(__file__).parent.rglob("*.py"))]
    parts = [source.name, source.checksum(), shaping(settings), encoders, code]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _write(
    source: Source,
    store: Path,
    key: str,
    settings: InputConfig,
    encoders_for: EncodersFor,
    targets: Wanted,
    world: World,
    needless: Callable[[], bool] = lambda: False,
) -> None:
    draft = Draft(store)
    with contextlib.ExitStack() as held:
        world.on_first(lambda: held.enter_context(draft.claim(key)))
        if not world.on_first(needless):
            write_draft(source, draft, settings, encoders_for, targets, world)

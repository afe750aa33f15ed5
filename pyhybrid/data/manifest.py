"""The file that makes a folder a store, and says what is in it."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pyhybrid.data.checksums import checksum
from pyhybrid.data.fields import Level
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line
from pyhybrid.files import flush
from pyhybrid.ranks import World

MANIFEST = "pyhybrid.json"
FORMAT_VERSION = 1


@dataclasses.dataclass
class LabelSummary:
    level: Level
    width: int
    numbers: int = 0  # How many cells hold a number, and how many other text.
    texts: int = 0
    flags: int = 0  # How many of the numbers are 0 or 1.


@dataclasses.dataclass(frozen=True)
class Shard:
    """An ADIOS2 folder, at `path` within the store."""

    path: str
    blocks: int
    checksums: dict[str, str]  # SHA-256 by file name.


@dataclasses.dataclass(frozen=True)
class Manifest:
    source: str
    settings: dict[str, Any]
    periodic: bool
    labels: dict[str, LabelSummary]
    shards: list[Shard]
    notes: list[str]  # What the source said of itself, for the summary.


def is_store(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def write_manifest(store: Path, manifest: Manifest) -> None:
    content = {"version": FORMAT_VERSION, **dataclasses.asdict(manifest)}
    (store / MANIFEST).write_text(json.dumps(content, indent=1), encoding="utf-8")
    flush(store / MANIFEST)


def read_manifest(store: Path) -> Manifest:
    if not is_store(store):
        raise InputError(f"{store} is not a pyhybrid store: it has no {MANIFEST}")
    try:
        content = json.loads((store / MANIFEST).read_bytes())
        if content["version"] > FORMAT_VERSION:
            raise InputError(
                f"{store} has format version {content['version']}, but this pyhybrid reads up to "
                f"{FORMAT_VERSION}; upgrade pyhybrid"
            )
        return Manifest(
            content["source"],
            content["settings"],
            content["periodic"],
            {name: LabelSummary(**summary) for name, summary in content["labels"].items()},
            [Shard(**shard) for shard in content["shards"]],
            content.get("notes", []),
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(store, error) from None


def check_store(store: Path, world: World) -> Manifest:
    """Each rank checks a share of the shards."""
    manifest = world.on_first(lambda: read_manifest(store))
    world.on_all(lambda: check_shards(store, manifest.shards[world.rank :: world.size]))
    return manifest


def check_shards(store: Path, shards: Iterable[Shard]) -> None:
    """Before they are opened, since ADIOS2 may hang or crash on damaged files."""
    try:
        for shard in shards:
            for name, expected in shard.checksums.items():
                if checksum(File(store / shard.path / name)) != expected:
                    raise ValueError(f"{Path(shard.path, name)} has changed")
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise damaged(store, error) from None


def damaged(store: Path, cause: Exception) -> InputError:
    return InputError(f"{store} is damaged ({one_line(cause)}); prepare it again")

"""The settings that act while the data are read, and so are fixed in a store."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.file_source import checksum_at
from pyhybrid.data.folders import is_folder
from pyhybrid.errors import InputError

PATHS = ("labels", "validation", "test")
_CHECKSUM = "_checksum"


def shaping(settings: InputConfig) -> dict[str, Any]:
    """As a store records them: of a path, only the name and a checksum."""
    stored = {"smiles_column": settings.smiles_column, "cutoff": settings.cutoff}
    split = {} if settings.split == "auto" else {"split": settings.split}
    return stored | _asked(settings) | split | _checksums(settings)


def check_shaping(store: Path, stored: Mapping[str, Any], settings: InputConfig) -> None:
    for key, value in _asked(settings).items():
        if stored.get(key) != value:
            raise InputError(
                f"{store} was prepared without input.{key} = {value}; prepare it again with that"
            )
    for key, checksum in _checksums(settings).items():
        if stored.get(key) != checksum:
            path = getattr(settings, key.removesuffix(_CHECKSUM))
            raise InputError(f"{path} has changed since {store} was prepared; prepare it again")


def with_absolute_paths(settings: InputConfig) -> InputConfig:
    paths: dict[str, Any] = {key: str(path.absolute()) for key, path in _paths(settings).items()}
    return dataclasses.replace(settings, **paths)


def _paths(settings: InputConfig) -> dict[str, Path]:
    return {key: Path(value) for key in PATHS if (value := getattr(settings, key))}


def _checksums(settings: InputConfig) -> dict[str, str]:
    """Of the files that are there: a store may have moved without them."""
    return {
        key + _CHECKSUM: checksum_at(path)
        for key, path in _paths(settings).items()
        if path.exists() or is_folder(path)
    }


def _asked(settings: InputConfig) -> dict[str, Any]:
    asked = {
        **{key: path.absolute().name for key, path in _paths(settings).items()},
        "join_column": settings.join_column,
        "coordinates": settings.coordinates,
        "split": "scaffold" if settings.split == "scaffold" else None,
    }
    return {key: value for key, value in asked.items() if value is not None}

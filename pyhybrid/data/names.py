"""Matching the names that users type to those in their files."""

from collections.abc import Collection, Mapping
from typing import TypeVar

T = TypeVar("T")


def matching(wanted: str, names: Collection[str]) -> list[str]:
    """The exact name if it is there, else all that differ only in case or surrounding blanks."""
    if wanted in names:
        return [wanted]
    return [name for name in names if name.strip().casefold() == wanted.strip().casefold()]


def entry_named(wanted: str, entries: Mapping[str, T]) -> T | None:
    """The value of the first name that matches."""
    return next((entries[name] for name in matching(wanted, entries)), None)


def without_cif_prefix(name: str) -> str:
    """`charge` for `_atom_site_charge`. Some files put `_atom_type_` columns among the sites."""
    return name.removeprefix("_atom_site_").removeprefix("_atom_type_")

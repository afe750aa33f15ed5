"""Matching the names that users type to those in their files."""

from collections.abc import Collection


def matching(wanted: str, names: Collection[str]) -> list[str]:
    """The exact name if it is there, else all that differ only in case or surrounding blanks."""
    if wanted in names:
        return [wanted]
    return [name for name in names if name.strip().casefold() == wanted.strip().casefold()]

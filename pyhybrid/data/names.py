"""Matching the names that users type to those in their files."""

from collections.abc import Collection


def matching(wanted: str, names: Collection[str]) -> list[str]:
    """The exact name if it is there, else all that differ only in case or surrounding blanks."""
    if wanted in names:
        return [wanted]
    return [name for name in names if name.strip().casefold() == wanted.strip().casefold()]


def without_cif_prefix(name: str) -> str:
    """`charge` for `_atom_site_charge`. Some files put `_atom_type_` columns among the sites."""
    return name.removeprefix("_atom_site_").removeprefix("_atom_type_")

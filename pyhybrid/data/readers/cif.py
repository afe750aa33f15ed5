"""Crystal structures in CIF, through gemmi. Each data block is a record."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyhybrid._native import to_floats
from pyhybrid.config import InputConfig
from pyhybrid.data.atoms import PERIODIC, Structure
from pyhybrid.data.cells import is_number
from pyhybrid.data.names import matching, without_cif_prefix
from pyhybrid.data.readers import pdb
from pyhybrid.data.readers.elements import atomic_numbers
from pyhybrid.data.readers.symmetry import fill_cell, operations_of
from pyhybrid.data.records import Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_STRUCTURAL = re.compile(r"_(?i:atom_site|cell|error)")
# What describes the site or the experiment, and so is no label.
_OF_SITES = re.compile(
    r"label|type_symbol|(fract|cartn)_.|occupancy|.*(symmetry|disorder|flag|wyckoff).*"
    r"|attached_hydrogens"
)
_OF_EXPERIMENT = re.compile(
    r"_(atom|audit|cell|chemical|citation|cod|computing|database|diffrn|exptl|geom|journal|olex2"
    r"|oxdiff|pd|publ|refine|reflns?|shelx|space_group|symmetry|twin)_"
)
_FULL = 0.99  # The least occupancy of an ordered site.
_WHOLE = {"1", "1.", "1.0", "1.00", "1.000", "1.0000", "1.00000"}  # Most files have no other.
_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    records = (record for text in _blocks(file) for record in _records(text, file))
    head = list(itertools.islice(records, 2))
    if len(head) == 1:  # Blocks are mostly named after a formula or a program.
        head[0].name = file.stem
    return itertools.chain(head, records)


def _blocks(file: File) -> Iterator[str]:
    """What comes before the first, such as a database's own header, is left out."""
    _, *first = itertools.islice(sections := file.sections(r"[ \t]*(?i:data_)"), 2)
    if not first:
        raise InputError(f"{file} is not CIF: no line starts with data_")
    parts: list[str] = []
    in_text = False  # Between two lines that start with a semicolon, data_ is only a word.
    for section in itertools.chain(first, sections):
        parts.append(section)
        in_text ^= section.count("\n;") % 2 == 1
        if not in_text:
            yield "".join(parts)
            parts = []
    yield "".join(parts)


def _records(text: str, file: File) -> Iterator[Record]:
    if not _STRUCTURAL.search(text):  # such as data_global, with a paper's authors
        return
    header, _, body = text.partition("\n")
    if "_atom_site.Cartn_x" in body:
        yield from pdb.read_mmcif(text, file)
    else:
        step = functools.partial(_parse, body)
        yield Record(name=header.strip()[5:], steps=(step,), size=body.count("\n"))


def _parse(body: str, record: Record) -> None:
    from gemmi import cif

    try:
        block = cif.read_string(f"data_block\n{body}")[0]
    except (ValueError, RuntimeError) as error:
        cause = re.sub(r"^\w*:(\d+)\S*( in \S+)?", r"line \1 of its block:", str(error))
        raise InputError(f"it is not valid CIF: {cause}") from None
    values = _values(block)
    for tag, cells in values.items():
        if len(cells) == 1 and is_number(cells[0]) and not _OF_EXPERIMENT.match(tag):
            name, *_ = matching(tag[1:], record.columns) or [tag[1:]]
            if name not in record.columns or name in record.borrowed:
                record.columns[name] = cells[0]
    sites = _sites(block, values)
    names = sites.get("label", sites.get("type_symbol", []))
    _check_order(names, sites)
    symbols = _unquoted(sites.get("type_symbol", []))
    typed = bool(symbols) and all(symbols)
    numbers = atomic_numbers(symbols if typed else _unquoted(names), labels=not typed)
    cell, origins = _cell(values), np.arange(len(numbers))
    if "fract_x" in sites and cell is None:
        raise InputError("it has fractional coordinates, but no cell")
    positions = _coordinates(sites, "fract" if "fract_x" in sites else "cartn", names)
    record.item = Structure(numbers, positions)
    if cell is not None:
        fractions = positions if "fract_x" in sites else positions @ np.linalg.inv(cell)
        origins, positions = fill_cell(fractions, numbers, cell, operations_of(values))
        record.item = Structure(numbers[origins], positions, cell, PERIODIC)
    for name, cells in sites.items():
        if not _OF_SITES.fullmatch(name) and np.isfinite(column := _numbers(cells)).any():
            record.set_array(name, column[origins, None])


def _unquoted(cells: list[str]) -> list[str]:
    from gemmi import cif

    texts = {cell: cif.as_string(cell) for cell in set(cells)}
    return list(map(texts.__getitem__, cells))


def _tag(tag: str) -> str:
    return tag.lower().replace(".", "_")


def _values(block: Any) -> dict[str, list[str]]:
    """The cells of each single tag, and of the loops of symmetry operations."""
    values = {_tag(item.pair[0]): [item.pair[1]] for item in block if item.pair}
    for tag in (tag for item in block if item.loop for tag in item.loop.tags):
        if tag.lower().endswith("_xyz"):
            values[_tag(tag)] = list(block.find_values(tag))
    return values


def _sites(block: Any, values: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns of the table of atoms, by their short names."""
    sites = {tag: cells for tag, cells in values.items() if tag.startswith("_atom_site_")}
    for loop in (item.loop for item in block if item.loop):
        tags = list(map(_tag, loop.tags))
        if "_atom_site_fract_x" in tags or "_atom_site_cartn_x" in tags:
            cells = loop.values
            sites = {tag: cells[i :: len(tags)] for i, tag in enumerate(tags)}
    sites = {without_cif_prefix(tag): cells for tag, cells in sites.items()}
    if not (sites.get("label") or sites.get("type_symbol")):
        raise InputError("it has no table of atoms with their elements and coordinates")
    if "dum" in (flags := sites.get("calc_flag", [])):  # Dummy sites mark centres of rings.
        real = [flag != "dum" for flag in flags]
        return {name: list(itertools.compress(cells, real)) for name, cells in sites.items()}
    return sites


def _numbers(cells: list[str]) -> np.ndarray:
    """NaN for what is no number. An uncertainty, as in 0.757(6), is dropped."""
    from gemmi import cif

    try:
        return to_floats(cells)
    except ValueError:
        return np.array([cif.as_number(cif.as_string(cell)) for cell in cells])


def _check_order(names: list[str], sites: dict[str, list[str]]) -> None:
    if set(cells := sites.get("occupancy", [])) <= _WHOLE:
        return
    occupancies = _numbers(cells)
    if len(partial := np.flatnonzero(occupancies < _FULL)):
        names = _unquoted(names)
        listed = ", ".join(f"{names[i]} {occupancies[i]:g}" for i in partial[:5])
        more = f" and {len(partial) - 5} more" * (len(partial) > 5)
        raise InputError(f"it is disordered, with partial occupancies ({listed}{more})")


def _cell(values: dict[str, list[str]]) -> np.ndarray | None:
    import gemmi

    if not any(f"_cell_{name}" in values for name in _CELL):
        return None
    # The standard makes an angle 90 degrees by default.
    cells = [values.get(f"_cell_{name}", ["90" if "angle" in name else "?"])[0] for name in _CELL]
    parameters = _numbers(cells).tolist()
    sound = all(0 < x < most for x, most in zip(parameters, [1e6] * 3 + [180] * 3, strict=True))
    if sound and (cell := gemmi.UnitCell(*parameters)).volume > 0:
        return np.array(cell.orth.mat.tolist()).T
    raise InputError(f"its cell ({' '.join(cells)}) has no volume")


def _coordinates(sites: dict[str, list[str]], prefix: str, names: list[str]) -> np.ndarray:
    absent = ["?"] * len(names)
    coordinates = np.array([_numbers(sites.get(f"{prefix}_{axis}", absent)) for axis in "xyz"]).T
    if not np.isfinite(coordinates).all():
        known = np.isfinite(coordinates).all(1)
        raise InputError(f"its site {_unquoted(names)[known.argmin()]} lacks a coordinate")
    return coordinates

"""XYZ and extended XYZ.

ASE's reader stops silently at a blank line, gives up on the whole file at the first bad frame, and
turns id=007 into 7 and smiles=[Na+] into Na+. So frames are parsed here.
"""

import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from pyhybrid._native import to_floats
from pyhybrid.config import InputConfig
from pyhybrid.data.atoms import NO_CELL, Structure
from pyhybrid.data.readers.elements import atomic_numbers
from pyhybrid.data.records import Record, name_in
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_KEY_VALUE = re.compile(
    r"""(?<![^\s"'}\]])("[^"]*"|[^\s="]+)(?:\s+=\s*|=(?:\s+(?![^\s="]+=))?)"""
    r"""("(?:\\.|[^"\\])*"|'[^']*'|\{[^}]*\}|"""
    r"""\[(?:[-+.,\deE\s\[\]TF]*|(?i:true|false|[,\s])*)\](?!\S)|\S*)"""
)
_KEY_NUMBER = re.compile(r"(?<!\S)([A-Za-z]\w*):\s+([-+]?\d\S*)")  # as xtb writes its energy
_ENTRY = re.compile(r"[^\s,\[\]{}]+")
GEOMETRY_KEYS = ("lattice", "properties", "pbc")
_PLAIN = "species:S:1:pos:R:3"
_SPECIES = ("Z", "numbers", "species", "symbols")
_LAMMPS = "Atoms. Timestep:"  # The comment of `dump xyz`.
_QM9_KEYS = "mol_id A B C mu alpha homo lumo gap r2 zpve u0 u298 h298 g298 cv"
_FLAGS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    for count, comment, lines in _frames(file):
        if comment.startswith("gdb ") and len(lines) == count + 3:
            columns, geometry = _qm9_keys(comment, lines[-2])
            lines = lines[:count]
        else:
            columns, geometry = _keys(comment)
        step = functools.partial(_parse, "\n".join(lines), geometry)
        name = name_in(columns) or columns.get("comment", "")
        record = Record(None, name, columns, steps=(step,), size=len(lines))
        if len(lines) != count:
            record.error = f"it should have {count} atoms, but has {len(lines)} lines"
        elif comment.startswith(_LAMMPS) and lines and lines[0][0].isdigit():
            record.error = "LAMMPS numbered its atom types; name them with `dump_modify element`"
        yield record


def _frames(file: File) -> Iterator[tuple[int, str, list[str]]]:
    """Each frame's stated atom count, comment and further lines. A lone integer starts a frame."""
    frame: tuple[int, str, list[str]] | None = None
    lines = map(str.strip, file.lines())
    for line in filter(None, lines):
        if line.isdecimal() and len(line) < 20:
            if frame:
                yield frame
            frame = (int(line), next(lines, ""), [])
        elif frame:
            frame[2].append(line)
        else:
            raise InputError(f"{file} should start with a number of atoms, not {line[:40]!r}")
    if frame:
        yield frame


def _qm9_keys(comment: str, smiles: str) -> tuple[dict[str, str], dict[str, str]]:
    """QM9's own files list bare values, and end in frequencies, SMILES and InChI."""
    columns = dict(zip(_QM9_KEYS.split(), comment.replace("gdb ", "gdb_").split(), strict=False))
    return columns | {"smiles": smiles.split()[0]}, {"properties": f"{_PLAIN}:mulliken:R:1"}


def _keys(comment: str) -> tuple[dict[str, str], dict[str, str]]:
    """The frame's own keys, and those that describe its geometry."""
    columns, geometry = {}, {}
    for key, value in _KEY_VALUE.findall(comment):
        if key.lower() in GEOMETRY_KEYS:
            geometry[key.lower()] = _unquote(value)
        else:
            columns[_unquote(key)] = _unquote(value)
    if comment and not geometry and not columns:
        columns = {"comment": comment, **dict(_KEY_NUMBER.findall(comment))}
    return columns, geometry


def _unquote(text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].replace('\\"', '"') if quoted else text


def _parse(body: str, geometry: dict[str, str], record: Record) -> None:
    arrays = _arrays(body.replace("*^", "e"), geometry.get("properties", _PLAIN).rstrip(":"))
    positions = arrays.pop("pos", arrays.pop("positions", None))
    species = _species(arrays)
    if positions is None or positions.shape[1] != 3 or positions.dtype.kind == "U":
        raise InputError("its Properties have no 'pos' of three numbers")
    cell, pbc = NO_CELL, ["lattice" in geometry]
    if "lattice" in geometry:
        cell = _convert(_ENTRY.findall(geometry["lattice"].replace("*^", "e")), "R", "Lattice")
        if len(cell) != 9:
            raise InputError(f"its Lattice has {len(cell)} numbers, not 9")
        cell = cell.reshape(3, 3)
    if "pbc" in geometry:
        pbc = _convert(_ENTRY.findall(geometry["pbc"]), "L", "pbc").tolist()
        if len(pbc) not in (1, 3):
            raise InputError(f"its pbc has {len(pbc)} values, not 3")
    written = {name: v[:, 0] if v.shape[1] == 1 else v for name, v in arrays.items()}
    positions, periodic = positions.astype(float, order="C"), np.array((pbc * 3)[:3])
    record.item = Structure(atomic_numbers(species), positions, cell, periodic, written)
    for name, values in arrays.items():
        if values.dtype.kind != "U":
            record.set_array(name, values)


def _species(arrays: dict[str, np.ndarray]) -> list[str]:
    """Takes them out of the arrays. As in ASE, atomic numbers count before symbols."""
    found = [arrays.pop(name)[:, 0] for name in _SPECIES if name in arrays]
    whole = (values for values in found if values.dtype.kind != "f" or not (values % 1).any())
    if (values := next(whole, None)) is None:
        raise InputError("its Properties have no 'species' or 'Z'")
    species = values.astype(str).tolist()
    if "CA" in species and "CB" in species:
        raise InputError("it has a protein's atom names, where CA is no calcium; write elements")
    return species


def _arrays(body: str, properties: str) -> dict[str, np.ndarray]:
    """By name, [atoms, width]. Columns beyond those declared are left out."""
    if not body:
        raise InputError("it has no atoms")
    if not re.fullmatch(r"([^:]+:[SRIL]:[1-9][0-9]{0,5}:)+", f"{properties}:"):
        raise InputError(f"its Properties {properties[:80]!r} are not a list of name:type:count")
    declared = properties.split(":")
    columns = list(zip(*map(str.split, body.split("\n")), strict=False))
    arrays, start = {}, 0
    for name, kind, width in zip(declared[::3], declared[1::3], declared[2::3], strict=True):
        stop = start + int(width)
        if stop > len(columns):
            raise InputError("it is not valid XYZ: an atom's line has too few columns")
        cells = list(itertools.chain(*columns[start:stop]))
        arrays[name] = _convert(cells, kind, name).reshape(stop - start, -1).T
        start = stop
    return arrays


def _convert(cells: list[str], kind: str, name: str) -> np.ndarray:
    try:
        if kind == "L":
            return np.array([_FLAGS[cell.lower().strip(".")] for cell in cells], bool)
        return to_floats(cells) if kind == "R" else np.array(cells, {"S": str, "I": int}[kind])
    except (ValueError, KeyError, OverflowError) as error:
        value = str(error).rpartition(": ")[2]
        raise InputError(f"it is not valid XYZ: its {name} has the value {value}") from None

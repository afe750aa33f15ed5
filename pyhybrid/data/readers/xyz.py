"""XYZ and extended XYZ.

ASE parses each frame, but the file is cut into frames here: ASE stops silently at a blank line,
and gives up on the whole file at the first bad frame.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

from pyhybrid.config import InputConfig
from pyhybrid.data.names import matching
from pyhybrid.data.records import NAME_KEYS, Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

# ASE's own parser would turn id=007 into 7 and smiles=[Na+] into Na+.
_KEY_VALUE = re.compile(
    r"""("[^"]*"|[^\s="]+)(?:\s+=\s*|=(?:\s+(?![^\s="]+=))?)"""
    r"""("(?:\\.|[^"\\])*"|'[^']*'|\{[^}]*\}|\[[-+.,\deE\s\[\]TF]*\](?!\S)|\S*)"""
)
_GEOMETRY_KEYS = {"lattice": "Lattice", "properties": "Properties", "pbc": "pbc"}
_GEOMETRY_ARRAYS = ("species", "pos", "Z")
_QM9_KEYS = "mol_id A B C mu alpha homo lumo gap r2 zpve u0 u298 h298 g298 cv"


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    for count, comment, lines in _frames(file):
        if comment.startswith("gdb ") and len(lines) == count + 3:
            comment, lines = _qm9_comment(comment), lines[:count]
        yield _record(count, comment, lines)


def _frames(file: File) -> Iterator[tuple[int, str, list[str]]]:
    """Each frame's stated atom count, comment and further lines. A lone integer starts a frame."""
    frame: tuple[int, str, list[str]] | None = None
    lines = map(str.strip, file.lines())
    for line in filter(None, lines):
        if line.isdecimal():
            if frame:
                yield frame
            frame = (int(line), next(lines, ""), [])
        elif frame:
            frame[2].append(line)
        else:
            raise InputError(f"{file} should start with a number of atoms, not {line[:40]!r}")
    if frame:
        yield frame


def _qm9_comment(comment: str) -> str:
    """QM9's own files list bare values, and end in frequencies, SMILES and InChI."""
    values = comment.replace("gdb ", "gdb_").split()
    pairs = (f"{key}={value}" for key, value in zip(_QM9_KEYS.split(), values, strict=False))
    return " ".join(["Properties=species:S:1:pos:R:3:mulliken:R:1", *pairs])


def _record(count: int, comment: str, lines: list[str]) -> Record:
    record = Record(size=count)
    geometry, pairs = {}, []
    for key, value in _KEY_VALUE.findall(comment):
        if key.lower() in _GEOMETRY_KEYS:
            key = _GEOMETRY_KEYS[key.lower()]
            geometry[key] = _unquote(value)
        else:
            record.columns[_unquote(key)] = _unquote(value)
        if value:
            pairs.append(f"{key}={value}")
    if comment and not geometry and not record.columns:
        record.columns["comment"] = comment
    names = (record.columns[key] for name in NAME_KEYS for key in matching(name, record.columns))
    record.name = next(names, "" if pairs else comment)
    properties = geometry.get("Properties", "species:S:1:pos:R:3").split(":")[::3]
    if len(lines) != count:
        record.error = f"it should have {count} atoms, but has {len(lines)} lines"
    elif "pos" not in properties and "positions" not in properties:
        record.error = "its Properties have no 'pos'"
    else:
        try:
            record.item = _parse("\n".join([str(count), " ".join(pairs), *lines, ""]))
        except InputError as error:
            record.error = str(error)
        else:
            _collect_arrays(record, properties)
    return record


def _unquote(text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].replace('\\"', '"') if quoted else text


def _parse(frame: str) -> Any:
    from ase.io.extxyz import read_xyz

    try:
        return next(read_xyz(io.StringIO(frame.replace("*^", "e")), 0))
    except KeyError as error:
        raise InputError(f"it has the unknown element {error}") from None
    except Exception as error:  # ASE lets all kinds through.
        cause = " ".join(str(error).split())
        if "tuple of length" in cause:
            cause = "an atom's line has too few columns"
        raise InputError(f"it is not valid XYZ: {cause}") from None


def _collect_arrays(record: Record, properties: list[str]) -> None:
    """ASE renames some per-atom arrays, and moves those that it knows into a calculator."""
    from ase.io.extxyz import REV_PROPERTY_NAME_MAP

    atoms = record.item
    arrays = atoms.arrays | (atoms.calc.results if atoms.calc else {})
    for name in properties:
        values = arrays.get(REV_PROPERTY_NAME_MAP.get(name, name))
        if name not in _GEOMETRY_ARRAYS and values is not None and values.dtype.kind in "biuf":
            label = f"atom_{name}" if name in record.columns else name
            record.arrays[label] = values if values.ndim == 2 else values[:, None]

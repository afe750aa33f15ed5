"""Tables with a column of SMILES, and lists of SMILES."""

import functools
import re
from collections.abc import Iterator

from pyhybrid.config import InputConfig
from pyhybrid.data.names import matching
from pyhybrid.data.readers.connection_tables import structure_of
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.rows import DELIMITERS, Reading, by_name, column_names, read_rows
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, unknown_choice

_LISTED = re.compile(r"(\S+(?: \|[^|]*\|)?)\s*(.*)")


def kind(file: File, settings: InputConfig) -> Kind:
    """CXSMILES can hold coordinates, which are used on request."""
    first = next(read(file, settings), None) if settings.coordinates else None
    return "structures" if first and "|(" in first.name else "molecules"


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    steps = (_as_structure,) if settings.coordinates else ()
    for record in _read_list(file) if file.suffix == ".smi" else _read_table(file, settings):
        record.steps = steps
        yield record


def _read_table(file: File, settings: InputConfig) -> Iterator[Record]:
    wanted = settings.smiles_column or "smiles"
    rows = read_rows(file, functools.partial(_find_header, file, wanted))
    names = column_names(file, next(rows))
    smiles_column, *others = matching(wanted, names)
    if others:
        raise InputError(
            f"{file}: both {smiles_column!r} and {others[0]!r} could hold the SMILES; "
            "name one in input.smiles_column"
        )
    for cells in rows:
        columns, error = by_name(names, cells)
        smiles = columns[smiles_column].strip()
        yield Record(smiles, smiles, columns, error=error)


def _read_list(file: File) -> Iterator[Record]:
    """Each line has a SMILES, and then perhaps a name."""
    for position, match in enumerate(filter(None, map(_LISTED.search, file.lines()))):
        if position or match[1].lower() != "smiles":
            yield Record(match[1], match[1], {"smiles": match[1], "name": match[2].strip()})


def _find_header(file: File, wanted: str, readings: list[Reading]) -> Reading:
    """The first line that names the SMILES column."""
    if headers := [reading for reading in readings if matching(wanted, reading.cells)]:
        return min(headers, key=lambda header: (header.position, -len(header.cells)))
    likely_header = max((reading.cells for reading in readings[: 5 * len(DELIMITERS)]), key=len)
    error = unknown_choice("SMILES column", wanted, [cell.strip()[:40] for cell in likely_header])
    raise InputError(f"{file}: {error}; add a header or pass --smiles-column (input.smiles_column)")


def _as_structure(record: Record) -> None:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(record.item, sanitize=False)
    if mol is None:
        raise InputError(f"{record.item[:80]!r} is not valid CXSMILES")
    if not mol.GetNumConformers() or not mol.GetConformer().Is3D():
        raise InputError("its SMILES has no 3D coordinates")
    record.item = structure_of(mol)

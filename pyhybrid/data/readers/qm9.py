"""QM9 as MoleculeNet publishes it, less the molecules that failed its authors' own check."""

import csv
from collections.abc import Iterator

from pyhybrid.config import InputConfig
from pyhybrid.data.readers import connection_tables
from pyhybrid.data.readers.parts import Parts, ending_in, required
from pyhybrid.data.records import Record
from pyhybrid.errors import InputError

_FILES = ("gdb9.sdf", "gdb9.sdf.csv", "uncharacterized.txt")
_HEADER_LINES = 9  # Of the last. Then each row starts with a molecule's number, up to a rule.


def claims(folder: Parts) -> bool:
    return all(ending_in(folder, name) for name in _FILES)


def read(folder: Parts, settings: InputConfig) -> Iterator[Record]:
    structures, table, failures = (required(folder, name) for name in _FILES)
    lines = list(failures.lines(errors="replace"))[_HEADER_LINES:]
    starts = (line.split()[0] for line in lines if line.strip())
    failed = {f"gdb_{int(start)}" for start in starts if start.isdecimal()}
    if not failed:
        raise InputError(f"{failures} lists no molecule")
    rows = csv.DictReader(table.lines(), restval="")
    for record in connection_tables.read(structures, settings):
        row = next(rows, {})
        if row.get("mol_id") != record.name or None in row:
            raise InputError(f"{table}, line {rows.line_num}: expected the row of {record.name}")
        record.columns = row
        if record.name in failed:
            record.error = "it failed QM9's check of geometry against SMILES"
        yield record
    if next(rows, None):
        raise InputError(f"{table} has more rows than {structures} has molecules")

"""Predictions for a whole file, a block at a time."""

import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pyhybrid.config import InputConfig
from pyhybrid.data import Block, read_blocks, write_table
from pyhybrid.data.names import matching
from pyhybrid.data.records import Record
from pyhybrid.data.sources import open_source
from pyhybrid.data.text import format_suffix, open_text
from pyhybrid.deploy.predictor import Predictor, Screened
from pyhybrid.deploy.presentation import table_columns
from pyhybrid.errors import InputError
from pyhybrid.files import atomic_path
from pyhybrid.log import log
from pyhybrid.nn import Target

Results = Iterator[tuple[Block, Screened, list[tuple[Target, dict[str, np.ndarray]]]]]


def blocks_for(predictor: Predictor, source: Path, smiles_column: str | None) -> Iterator[Block]:
    """The file's records, as graphs of the kind that the model was trained on."""
    profile = predictor.model.profile
    if profile.layout is not None:
        raise InputError(f"{source} does not suit this model, which takes graphs from Python")
    if open_source(source, InputConfig()).geometric != profile.geometric:
        needed = "structures with coordinates" if profile.geometric else "SMILES"
        raise InputError(f"{source} does not suit this model, which was trained on {needed}")
    blocks = read_blocks(source, InputConfig(smiles_column, profile.cutoff or InputConfig.cutoff))
    first = next(blocks)
    present = {name for record in first.records for name in (*record.columns, *record.arrays)}
    for name in predictor.inputs:
        if not matching(name, present):
            raise InputError(f"{source} has no {name!r}, which the model takes as an input")
    return itertools.chain([first], blocks)


def predict_file(predictor: Predictor, source: Path, out: Path, smiles_column: str | None) -> None:
    """Write one result per record, in order: to a table, or as extended XYZ."""
    blocks = blocks_for(predictor, source, smiles_column)
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} is the input; choose another --out")
    errors: list[int] = []  # their number, by block

    def results(progress: tqdm) -> Results:
        for block in blocks:
            screened = predictor.screen(block)
            causes = screened.errors
            errors.append(sum(map(bool, causes)))
            records.append(len(causes))
            progress.update(len(causes))
            yield block, screened, predictor.predict_graphs(screened.graphs)

    records: list[int] = []
    with tqdm(desc="Predicting", unit=" records", disable=None, leave=False) as progress:
        if format_suffix(out) in (".csv", ".tsv"):
            _write_rows(out, results(progress))
        elif format_suffix(out) in (".xyz", ".extxyz") and predictor.model.profile.geometric:
            _write_frames(out, results(progress))
        else:
            raise InputError(
                f"{out} must end in .csv or .tsv, or for structures in .xyz or .extxyz"
            )
    failed = f"; {sum(errors):,} have an error in place of a prediction" if any(errors) else ""
    log.info(f"Wrote {sum(records):,} records to {out}{failed}")


def _write_rows(out: Path, results: Results) -> None:
    """The cell of an atom target lists the atoms' values. Frames may bring new keys at any point,
    so rows wait in a temporary file until the header is known."""
    added: dict[str, list[Any]] = {}
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile("w+") as spool:
        for block, screened, predictions in results:
            columns |= dict.fromkeys(block.columns)
            for target, arrays in predictions:
                for name, values in table_columns(target, arrays).items():
                    cells = screened.by_record(
                        target, values if target.per_atom else values.tolist()
                    )
                    if target.per_atom:
                        cells = [atoms if atoms is None else str(atoms.tolist()) for atoms in cells]
                    added[f"pred_{name}"] = cells
            added["error"] = screened.errors
            given = [block.columns.get(name, [""] * len(block.records)) for name in columns]
            print(json.dumps([given, list(added.values())]), file=spool)

        def rows() -> Iterator[tuple[Any, ...]]:
            spool.seek(0)
            for given, values in map(json.loads, spool):
                blanks = [[""] * len(values[-1])] * (len(columns) - len(given))
                yield from zip(*given, *blanks, *values, strict=True)

        header = [f"input_{name}" if name in added else name for name in columns]
        write_table(out, [*header, *added], rows())


def _write_frames(out: Path, results: Results) -> None:
    """A frame that could not be read becomes an empty one that holds the error."""
    import ase.io

    with atomic_path(out) as scratch, open_text(scratch, "wt", "utf-8") as file:
        for block, screened, predictions in results:
            added = [
                (f"pred_{name}", target.per_atom, screened.by_record(target, values))
                for target, arrays in predictions
                for name, values in arrays.items()
            ]
            for position, record in enumerate(block.records):
                atoms = _frame(record, {"error", *(name for name, _, _ in added)})
                if error := screened.errors[position]:
                    atoms.info["error"] = error
                for name, per_atom, values in () if error else added:
                    (atoms.arrays if per_atom else atoms.info)[name] = values[position]
                ase.io.write(file, atoms, format="extxyz")


def _frame(record: Record, reserved: set[str]) -> Any:
    """The record's structure with its keys as they were written, and none of the reserved names."""
    import ase

    atoms = ase.Atoms() if record.item is None else record.item
    calculated = atoms.calc.results if atoms.calc else {}
    atoms.info = {key: text for key, text in record.columns.items() if key not in calculated}
    for values in (atoms.info, atoms.arrays):
        for name in reserved & values.keys():
            values[f"input_{name}"] = values.pop(name)
    return atoms

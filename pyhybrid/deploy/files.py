"""Predictions for a whole file, a block at a time."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pyhybrid.config import InputConfig
from pyhybrid.data import Block, read_blocks, write_table
from pyhybrid.data.readers import reader_for
from pyhybrid.data.text import format_suffix, open_text
from pyhybrid.deploy.predictor import Predictions, Predictor
from pyhybrid.errors import InputError
from pyhybrid.files import atomic_path
from pyhybrid.log import log

Results = Iterator[tuple[Block, Predictions, list[str]]]


def blocks_for(predictor: Predictor, source: Path, smiles_column: str | None) -> Iterator[Block]:
    """The file's records, as graphs of the kind that the model was trained on."""
    profile = predictor.model.profile
    if reader_for(source).geometric != profile.geometric:
        needed = "structures with coordinates" if profile.geometric else "SMILES"
        raise InputError(f"{source} does not suit this model, which was trained on {needed}")
    return read_blocks(source, InputConfig(smiles_column, profile.cutoff or InputConfig.cutoff))


def predict_file(predictor: Predictor, source: Path, out: Path, smiles_column: str | None) -> None:
    """Write one result per record, in order: to a table, or as extended XYZ."""
    blocks = blocks_for(predictor, source, smiles_column)
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} is the input; choose another --out")
    errors: list[int] = []  # their number, by block

    def results(progress: tqdm) -> Results:
        for block in blocks:
            predictions, causes = predictor.predict_block(block)
            errors.append(sum(map(bool, causes)))
            records.append(len(causes))
            progress.update(len(causes))
            yield block, predictions, causes

    records: list[int] = []
    with tqdm(desc="Predicting", unit=" records", disable=None, leave=False) as progress:
        if format_suffix(out) in (".csv", ".tsv"):
            _write_rows(out, results(progress), predictor)
        elif format_suffix(out) in (".xyz", ".extxyz") and predictor.model.profile.geometric:
            _write_frames(out, results(progress), predictor)
        else:
            raise InputError(
                f"{out} must end in .csv or .tsv, or for structures in .xyz or .extxyz"
            )
    failed = f"; {sum(errors):,} have an error in place of a prediction" if any(errors) else ""
    log.info(f"Wrote {sum(records):,} records to {out}{failed}")


def _write_rows(out: Path, results: Results, predictor: Predictor) -> None:
    """The cell of an atom target lists the atoms' values. Frames may bring new keys at any point,
    so rows wait in a temporary file until the header is known."""
    added = [f"pred_{name}" for name in predictor.graph_targets + predictor.atom_targets]
    added.append("error")
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile("w+") as spool:
        for block, predictions, errors in results:
            columns |= dict.fromkeys(block.columns)
            values = [predictions[name].tolist() for name in predictor.graph_targets]
            values += [
                [p if p is None else str(p.tolist()) for p in predictions[name]]
                for name in predictor.atom_targets
            ]
            given = [block.columns.get(name, [""] * len(errors)) for name in columns]
            print(json.dumps([given, [*values, errors]]), file=spool)

        def rows() -> Iterator[tuple[Any, ...]]:
            spool.seek(0)
            for given, values in map(json.loads, spool):
                blanks = [[""] * len(values[-1])] * (len(columns) - len(given))
                yield from zip(*given, *blanks, *values, strict=True)

        header = [f"input_{name}" if name in added else name for name in columns]
        write_table(out, header + added, rows())


def _write_frames(out: Path, results: Results, predictor: Predictor) -> None:
    """A frame that could not be read becomes an empty one that holds the error."""
    import ase.io

    with atomic_path(out) as scratch, open_text(scratch, "wt", "utf-8") as file:
        for block, predictions, errors in results:
            for position, (record, error) in enumerate(zip(block.records, errors, strict=True)):
                atoms = ase.Atoms() if record.item is None else record.item
                if error:
                    atoms.info["error"] = error
                for name, values in () if error else predictions.items():
                    place = atoms.arrays if name in predictor.atom_targets else atoms.info
                    place[f"pred_{name}"] = values[position]
                ase.io.write(file, atoms, format="extxyz")

"""Predictions for a whole file, folder or store, a block at a time."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from pyhybrid.config import InputConfig
from pyhybrid.data import Block
from pyhybrid.data.blocks import build_block, record_blocks
from pyhybrid.data.manifest import check_shards, is_store, read_manifest
from pyhybrid.data.names import matching
from pyhybrid.data.records import Kind
from pyhybrid.data.shaping import check_shaping
from pyhybrid.data.sources import open_source
from pyhybrid.data.stored_records import stored_blocks
from pyhybrid.data.text import format_suffix
from pyhybrid.deploy.predictor import Predictor
from pyhybrid.deploy.result_structures import CIF, CIF_ARCHIVE, FRAMES
from pyhybrid.deploy.result_tables import TABLE
from pyhybrid.deploy.results import Results, Writer
from pyhybrid.errors import InputError
from pyhybrid.files import check_replaceable
from pyhybrid.log import log
from pyhybrid.nn import Profile

_WRITERS = {
    ".csv": TABLE,
    ".tsv": TABLE,
    ".xyz": FRAMES,
    ".extxyz": FRAMES,
    ".cif": CIF,
    ".zip": CIF_ARCHIVE,
}
_NEEDED = {
    "molecules": "SMILES or other molecules with bonds",
    "structures": "structures with coordinates",
    "graphs": "plain graphs",
}


def blocks_for(predictor: Predictor, data: Path, settings: InputConfig) -> Iterator[Block]:
    """The records, as graphs of the kind that the model was trained on."""
    profile = predictor.model.profile
    blocks = (_of_store if is_store(data) else _of_files)(profile, data, settings)
    first = next(blocks)
    present = {name for record in first.records for name in (*record.columns, *record.arrays)}
    for name in predictor.inputs:
        if not matching(name, present) and len(first.graphs):
            raise InputError(f"{data} has no {name!r}, which the model takes as an input")
    return itertools.chain([first], blocks)


def _of_files(profile: Profile, data: Path, settings: InputConfig) -> Iterator[Block]:
    settings = dataclasses.replace(settings, coordinates=profile.geometric)
    source = open_source(data, settings, training=False)
    _check_kind(profile, data, source.kind)
    for records in record_blocks(source):
        yield build_block(records, profile.geometric, profile.cutoff or 0.0, profile.layout)
    for note in source.notes():
        log.info(note)


def _of_store(profile: Profile, store: Path, settings: InputConfig) -> Iterator[Block]:
    manifest = read_manifest(store)
    check_shaping(store, manifest.settings, settings)
    check_shards(store, manifest.shards)
    for block in stored_blocks(store, manifest):
        graphs = block.graphs
        _check_kind(profile, store, _kind(graphs.geometric, graphs.layout))
        if graphs.geometric and manifest.settings["cutoff"] != profile.cutoff:
            raise InputError(
                f"{store} has the cutoff {manifest.settings['cutoff']} Å, and the model "
                f"{profile.cutoff} Å; predict from the file that it was made of"
            )
        if graphs.rows("edge") and graphs.layout != profile.layout:
            raise InputError(f"{store} has other features than the model was trained on")
        yield block


def _kind(geometric: bool, layout: object) -> Kind:
    return "structures" if geometric else "molecules" if layout is None else "graphs"


def _check_kind(profile: Profile, data: Path, kind: Kind) -> None:
    if kind != (needed := _kind(profile.geometric, profile.layout)):
        raise InputError(f"{data} does not suit this model, which was trained on {_NEEDED[needed]}")


def predict_file(predictor: Predictor, data: Path, out: Path, settings: InputConfig) -> None:
    """Write one result per record, in order."""
    writer = _writer(predictor.model.profile, out)
    if out.exists() and data.exists() and out.samefile(data):
        raise InputError(f"{out} is the input; choose another --out")
    if writer not in (TABLE, CIF_ARCHIVE) and _is_among(out, data):
        raise InputError(f"{out} would be read as part of {data}; choose another --out")
    check_replaceable(out, "predict", writer.wrote)
    blocks = blocks_for(predictor, data, settings)
    records = errors = 0

    def results(progress: tqdm) -> Results:
        nonlocal records, errors
        for block in blocks:
            screened = predictor.screen(block)
            records += len(screened.errors)
            errors += sum(map(bool, screened.errors))
            progress.update(len(screened.errors))
            yield block, screened, predictor.predict_graphs(screened.graphs)

    with tqdm(desc="Predicting", unit=" records", disable=None, leave=False) as progress:
        writer.write(out, results(progress))
    failed = f"; {errors:,} have an error in place of a prediction" if errors else ""
    log.info(f"Wrote {records:,} records to {out}{failed}")


def _is_among(out: Path, data: Path) -> bool:
    """Whether it lies in that folder, or matches that pattern."""
    out, data = out.resolve(), data.resolve()
    if data.exists():
        return out.is_relative_to(data)
    return out.match(str(data)) or out.match(str(data).replace("**/", ""))


def _writer(profile: Profile, out: Path) -> Writer:
    writer = _WRITERS.get(format_suffix(out))
    if writer is None or (writer is not TABLE and not profile.geometric):
        raise InputError(
            f"{out} must end in .csv or .tsv, or for structures in .xyz, .extxyz, .cif or .zip"
        )
    if writer in (CIF, CIF_ARCHIVE) and profile.differentiated:
        raise InputError(f"{out}: CIF does not keep the axes of forces and stress; use .xyz")
    return writer

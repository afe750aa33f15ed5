"""Predictions for a whole file, folder or store, a block at a time."""

import contextlib
import itertools
from collections.abc import Generator
from pathlib import Path

from tqdm import tqdm

from pyhybrid.config import InputConfig
from pyhybrid.data.text import format_suffix
from pyhybrid.data.workers import map_on_cores
from pyhybrid.deploy.predictor import Predictor
from pyhybrid.deploy.reading import Piece, block_of, check_inputs, kind_for, pieces_for
from pyhybrid.deploy.result_structures import CIF, CIF_ARCHIVE, FRAMES
from pyhybrid.deploy.result_tables import TABLE
from pyhybrid.deploy.results import Result, Results, Writer
from pyhybrid.errors import InputError
from pyhybrid.files import check_replaceable
from pyhybrid.log import log
from pyhybrid.nn import Profile
from pyhybrid.ranks import current_world

_WRITERS = {
    ".csv": TABLE,
    ".tsv": TABLE,
    ".xyz": FRAMES,
    ".extxyz": FRAMES,
    ".cif": CIF,
    ".zip": CIF_ARCHIVE,
}


def predict_file(
    predictor: Predictor, data: Path, out: Path, settings: InputConfig, embeddings: bool = False
) -> None:
    """Write one result per record, in order."""
    writer = _writer(predictor.model.profile, out)
    if out.exists() and data.exists() and out.samefile(data):
        raise InputError(f"{out} is the input; choose another --out")
    if writer not in (TABLE, CIF_ARCHIVE) and _is_among(out, data):
        raise InputError(f"{out} would be read as part of {data}; choose another --out")
    check_replaceable(out, "predict", writer.wrote)
    records, errors, first_error = 0, 0, ""

    def counted(results: Results, progress: tqdm) -> Results:
        nonlocal records, errors, first_error
        for block, screened, predictions in results:
            causes = (f"record {n:,}: {e}" for n, e in enumerate(screened.errors, records + 1) if e)
            first_error = first_error or next(causes, "")
            records += len(screened.errors)
            errors += sum(map(bool, screened.errors))
            progress.update(len(screened.errors))
            yield block, screened, predictions

    with contextlib.closing(_results(predictor, data, settings, embeddings)) as results:
        first = next(results)
        check_inputs(predictor, data, first[0])
        with tqdm(desc="Predicting", unit=" records", disable=None, leave=False) as progress:
            writer.write(out, counted(itertools.chain([first], results), progress))
    log.info(f"Wrote {records:,} records to {out}")
    if errors:
        log.info(f"{errors:,} of them got an error in place of a prediction; first, {first_error}")


def _results(
    predictor: Predictor, data: Path, settings: InputConfig, embeddings: bool
) -> Generator[Result, None, None]:
    profile = predictor.model.profile

    def predict(piece: Piece) -> Result:
        screened = predictor.screen(block := block_of(profile, piece))
        return block, screened, predictor.predict_graphs(screened.graphs, embeddings)

    # Molecules spend most of their time in RDKit, which threads cannot share. Other graphs are
    # left to torch's threads, as one of them may take much of the memory.
    cores = current_world().cores if kind_for(profile) == "molecules" else 1
    yield from map_on_cores(predict, pieces_for(profile, data, settings), cores)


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

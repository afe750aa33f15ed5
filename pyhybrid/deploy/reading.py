"""The records of a file, folder or store, as graphs of the kind that a model was trained on."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

from pyhybrid.config import InputConfig
from pyhybrid.data import Block, Graphs
from pyhybrid.data.blocks import build_block, record_blocks
from pyhybrid.data.manifest import check_shards, is_store, read_manifest
from pyhybrid.data.names import matching
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.shaping import check_shaping
from pyhybrid.data.sources import open_source
from pyhybrid.data.stored_records import stored_blocks
from pyhybrid.deploy.predictor import Predictor
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.nn import Profile

Piece = list[Record] | Block  # A store's graphs are built already.

_NEEDED = {
    "molecules": "SMILES or other molecules with bonds",
    "structures": "structures with coordinates",
    "graphs": "plain graphs",
}


def blocks_for(predictor: Predictor, data: Path, settings: InputConfig) -> Iterator[Block]:
    profile = predictor.model.profile
    blocks = (block_of(profile, piece) for piece in pieces_for(profile, data, settings))
    check_inputs(predictor, data, first := next(blocks))
    return itertools.chain([first], blocks)


def pieces_for(profile: Profile, data: Path, settings: InputConfig) -> Iterator[Piece]:
    """The cheap half of `blocks_for`. The pieces can be pickled, for `block_of` elsewhere."""
    return (_of_store if is_store(data) else _of_files)(profile, data, settings)


def block_of(profile: Profile, piece: Piece) -> Block:
    if isinstance(piece, Block):
        return piece
    return build_block(piece, profile.geometric, profile.cutoff or 0.0, profile.layout)


def check_inputs(predictor: Predictor, data: Path, first: Block) -> None:
    present = {name for record in first.records for name in (*record.columns, *record.arrays)}
    for name in predictor.inputs:
        if not matching(name, present) and len(first.graphs):
            raise InputError(f"{data} has no {name!r}, which the model takes as an input")


def kind_for(data: Profile | Graphs) -> Kind:
    return "structures" if data.geometric else "molecules" if data.layout is None else "graphs"


def _of_files(profile: Profile, data: Path, settings: InputConfig) -> Iterator[Piece]:
    settings = dataclasses.replace(settings, coordinates=profile.geometric)
    source = open_source(data, settings, training=False)
    _check_kind(profile, data, source.kind)
    yield from record_blocks(source)
    for note in source.notes():
        log.info(note)


def _of_store(profile: Profile, store: Path, settings: InputConfig) -> Iterator[Piece]:
    manifest = read_manifest(store)
    check_shaping(store, manifest.settings, settings)
    check_shards(store, manifest.shards)
    for block in stored_blocks(store, manifest):
        graphs = block.graphs
        _check_kind(profile, store, kind_for(graphs))
        if graphs.geometric and manifest.settings["cutoff"] != profile.cutoff:
            raise InputError(
                f"{store} has the cutoff {manifest.settings['cutoff']} Å, and the model "
                f"{profile.cutoff} Å; predict from the file that it was made of"
            )
        if graphs.rows("edge") and graphs.layout != profile.layout:
            raise InputError(f"{store} has other features than the model was trained on")
        yield block


def _check_kind(profile: Profile, data: Path, kind: Kind) -> None:
    if kind != (needed := kind_for(profile)):
        raise InputError(f"{data} does not suit this model, which was trained on {_NEEDED[needed]}")

"""Shares the blocks of a source among ranks and cores. The store is the same for any number."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pyhybrid.config import InputConfig, graph_kind
from pyhybrid.data.blocks import build_block, record_blocks
from pyhybrid.data.draft import Draft, Receipt
from pyhybrid.data.encodings import EncodersFor, add_encodings
from pyhybrid.data.fields import Layout
from pyhybrid.data.joins import blaming_tables
from pyhybrid.data.labels import misread_blocks, read_labels, summarise
from pyhybrid.data.manifest import Manifest
from pyhybrid.data.records import Record
from pyhybrid.data.shaping import shaping
from pyhybrid.data.shards import StoredBlock
from pyhybrid.data.source_base import Source
from pyhybrid.data.targets import Wanted, choose_columns
from pyhybrid.data.workers import map_on_cores
from pyhybrid.errors import InputError
from pyhybrid.ranks import World


class _Job(NamedTuple):
    number: int
    first_record: int
    records: list[Record]
    votes: Mapping[str, int] | None = None  # For decimal commas, if it has to be read again.


@dataclasses.dataclass(frozen=True)
class _Writer:
    source: str
    geometric: bool
    layout: Layout | None
    draft: Draft
    settings: InputConfig
    encoders_for: EncodersFor
    targets: Wanted
    first: Receipt | None = None  # The other blocks follow the first one's example.

    def __call__(self, job: _Job) -> tuple[int, Receipt]:
        kept = self.draft.receipt(job.number) if job.votes is None else None
        return job.number, kept or self._write(job)

    def _write(self, job: _Job) -> Receipt:
        block = build_block(job.records, self.geometric, self.settings.cutoff, self.layout)
        votes = job.votes if job.votes is not None else self.first and self.first.labels.votes
        labels, facts = read_labels(self.source, block, job.first_record, votes or {})
        local = block.graphs.periodic or bool(self.first and self.first.local)
        if self.targets and not job.number and len(block.graphs):
            summaries = facts.summaries
            chosen, _ = choose_columns(self.source, self.targets, self.settings.extra, summaries)
            local |= any(summaries[target.name].width > 1 for target in chosen)  # forces
        encoders = self.encoders_for(graph_kind(self.geometric, local))
        records = job.first_record + np.array(block.usable, np.int64)
        stored = StoredBlock(
            add_encodings(block.graphs, encoders, self.source, records),
            records,
            [block.records[i].name for i in block.usable],
            labels,
            [(job.first_record + i, error) for i, error in enumerate(block.errors) if error],
        )
        shard = self.draft.add(job.number, stored)
        receipt = Receipt(shard, facts, len(records), block.graphs.periodic, local, block.errors[0])
        self.draft.confirm(job.number, receipt)
        return receipt


def write_draft(
    source: Source,
    draft: Draft,
    settings: InputConfig,
    encoders_for: EncodersFor,
    targets: Wanted,
    world: World,
) -> None:
    """Write the blocks that it lacks, and publish it. Every rank skims the whole source."""
    geometric, layout = world.on_first(lambda: (source.geometric, source.layout))
    writer = _Writer(str(source), geometric, layout, draft, settings, encoders_for, targets)
    jobs = _jobs(source, shown=world.first)
    _, first = world.on_first(lambda: blaming_tables(source.notes)(writer)(next(jobs)))
    writer = dataclasses.replace(writer, first=first)
    receipts = {0: first} | _write_all(writer, (job for job in jobs if job.number), world)

    def in_order() -> list[Receipt]:
        return [receipts[number] for number in range(len(receipts))]

    if misread := world.on_first(lambda: misread_blocks([r.labels for r in in_order()])):
        again = (j._replace(votes=misread[j.number]) for j in _jobs(source) if j.number in misread)
        receipts |= _write_all(writer, again, world)
    world.on_first(lambda: draft.publish(_manifest(source, settings, in_order())))


def _jobs(source: Source, shown: bool = False) -> Iterator[_Job]:
    from tqdm import tqdm

    name, hidden = f"Reading {source.name}", None if shown else True  # None: on a terminal only
    first_record = 1
    with tqdm(desc=name, unit=" records", disable=hidden, leave=False) as progress:
        for number, records in enumerate(record_blocks(source)):
            yield _Job(number, first_record, records)
            first_record += len(records)
            progress.update(len(records))


def _write_all(writer: _Writer, jobs: Iterable[_Job], world: World) -> dict[int, Receipt]:
    """The receipts of all ranks, on the first."""
    receipts: dict[int, Receipt] = {}
    going = itertools.takewhile(lambda _: not writer.draft.failed, jobs)
    mine = (job for job in going if job.number % world.size == world.rank)

    def write() -> None:
        try:
            receipts.update(map_on_cores(writer, mine, world.cores))
        except BaseException:
            writer.draft.fail()
            raise

    world.on_all(write)
    return {number: receipt for part in world.collect(receipts) for number, receipt in part.items()}


def _manifest(source: Source, settings: InputConfig, receipts: list[Receipt]) -> Manifest:
    if not any(receipt.graphs for receipt in receipts):
        raise InputError(f"{source} has no usable record; record 1: {receipts[0].first_error}")
    return Manifest(
        source.name,
        shaping(settings),
        any(receipt.periodic for receipt in receipts),
        summarise(str(source), (receipt.labels for receipt in receipts)),
        [receipt.shard for receipt in receipts],
        source.notes(),
    )

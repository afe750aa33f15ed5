"""A store's blocks, as near as can be to those of the file that it was made from."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pyhybrid.data.atoms import Structure
from pyhybrid.data.blocks import Block
from pyhybrid.data.fields import FIELDS
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.manifest import Manifest
from pyhybrid.data.records import Record
from pyhybrid.data.shards import OpenBlock, open_blocks


def stored_blocks(store: Path, manifest: Manifest) -> Iterator[Block]:
    """Of a record that was skipped, only the cause is left."""
    for block in open_blocks(store, manifest):
        graphs = block.graphs(FIELDS, range(len(block)))
        usable = [Record(name=name) for name in block.names()]
        for i, record in enumerate(usable if graphs.geometric else ()):
            record.item = _structure(graphs, i)
        for name, summary in manifest.labels.items():
            _add_label(block, name, summary.level == "node", usable)
        numbered = dict(zip(block.records.tolist(), usable, strict=True))
        numbered |= {number: Record(error=cause) for number, cause in block.skipped}
        records = [numbered[number] for number in sorted(numbered)]
        yield Block(records, [record.error for record in records], graphs)


def _structure(graphs: Graphs, i: int) -> Structure:
    columns, atoms = graphs.columns, slice(*graphs.offsets["node"][i : i + 2])
    cell, pbc = (columns["cell"][i], columns["pbc"][i]) if graphs.periodic else (None, None)
    return Structure.of_arrays(columns["numbers"][atoms], columns["positions"][atoms], cell, pbc)


def _add_label(block: OpenBlock, name: str, per_node: bool, records: list[Record]) -> None:
    label = block.label(name, range(len(block)))
    if per_node:
        parts = np.split(label.values, block.offsets["node"][1:-1])
        for record, values in zip(records, parts, strict=False):
            if not np.isnan(values).all():
                record.arrays[name] = values
        return
    texts = label.texts or [""] * len(records)
    for record, text, value in zip(records, texts, label.values[:, 0].tolist(), strict=True):
        record.columns[name] = text or ("" if np.isnan(value) else repr(value).removesuffix(".0"))

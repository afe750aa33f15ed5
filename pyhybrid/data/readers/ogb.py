"""The raw folders of OGB's graph property sets, a graph at a time."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.plain_graphs import PlainGraph, SmilesWithFeatures
from pyhybrid.data.readers.number_tables import Rows, read_numbers
from pyhybrid.data.readers.parts import (
    Parts,
    ending_in,
    label_names,
    optional,
    required,
    split_cells,
)
from pyhybrid.data.records import Kind, Record
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_SMILES = "mapping/mol.csv"
_CLASS = re.compile(r'\s*"?(\d*|nan)"?\s*', re.IGNORECASE)  # A class or a missing label.


def claims(folder: Parts) -> bool:
    return bool(ending_in(folder, "num-node-list.csv"))


def kind(folder: Parts, settings: InputConfig) -> Kind:
    return "molecules" if optional(folder, _SMILES) else "graphs"


def read(folder: Parts, settings: InputConfig) -> Iterator[Record]:
    node_counts, edge_counts = (_counts(folder, level) for level in ("node", "edge"))
    count = len(node_counts)
    if len(edge_counts) != count:
        raise InputError(f"{folder} counts nodes of {count:,} graphs, but edges of another number")
    splits = _splits(folder, count)
    molecules = kind(folder, settings) == "molecules"
    graphs = _graphs(folder, node_counts, edge_counts)
    for index, (graph, columns) in enumerate(zip(graphs, _columns(folder, count), strict=True)):
        if splits is not None:
            columns[SPLIT_COLUMN] = splits[index]
        name = columns.get("smiles", str(index))
        item = SmilesWithFeatures(name, graph) if molecules else graph
        yield Record(item, name, columns, size=graph.nodes)


def _counts(folder: Parts, level: str) -> list[int]:
    file = required(folder, f"num-{level}-list.csv")
    counts = read_numbers(file, whole=True, width=1)[:, 0]
    if (counts < 0).any():
        raise InputError(f"{file}, row {counts.argmin() + 1}: the count is negative")
    return counts.tolist()


def _graphs(folder: Parts, node_counts: list[int], edge_counts: list[int]) -> Iterator[PlainGraph]:
    edges = Rows(required(folder, "edge.csv"), whole=True, width=2)
    x, edge_attr = (
        Rows(file) if (file := optional(folder, f"{level}-feat.csv")) else None
        for level in ("node", "edge")
    )
    for nodes, links in zip(node_counts, edge_counts, strict=True):
        yield PlainGraph(
            nodes,
            edges.take(links).T,
            x.take(nodes) if x else None,
            edge_attr.take(links) if edge_attr else None,
        )
    for rows in filter(None, (edges, x, edge_attr)):
        rows.check_exhausted()


def _columns(folder: Parts, count: int) -> Iterator[dict[str, str]]:
    """Each graph's labels and SMILES. Only the table of SMILES has names for the labels."""
    labels, mapping = optional(folder, "graph-label.csv"), optional(folder, _SMILES)
    first = next(csv.reader(labels.lines()), []) if labels else []
    width = max(len(first), 1) if labels else 0
    names = label_names("y", width)
    if labels and width == 1 and all(map(_CLASS.fullmatch, labels.lines())):
        names = ["class"]
    streams: list[Iterator[list[str]]] = []
    if mapping:
        rows = csv.reader(mapping.lines())
        if "smiles" not in (header := next(rows, [])):
            raise InputError(f"{mapping} has no column called smiles")
        position = header.index("smiles")
        names = header[:width] if position == width else names
        streams.append([row[position]] for row in _checked(mapping, rows, count, len(header)))
    if labels:
        streams.append(_checked(labels, csv.reader(labels.lines()), count, width))
    names = ["smiles"] * bool(mapping) + names
    for _, *cells in zip(range(count), *streams, strict=True):
        yield dict(zip(names, itertools.chain(*cells), strict=True))


def _checked(file: File, rows: Iterator[list[str]], count: int, width: int) -> Iterator[list[str]]:
    for index in range(count):
        if (row := next(rows, None)) is None:
            raise InputError(f"{file} has {index:,} rows, but there are {count:,} graphs")
        if len(row := row or [""]) != width:
            raise InputError(f"{file}, row {index + 1}: it has {len(row)} cell(s), not {width}")
        yield row
    if any(rows):
        raise InputError(f"{file} has more rows than the {count:,} graphs")


def _splits(folder: Parts, count: int) -> np.ndarray | None:
    files = {split: ending_in(folder, f"{split}.csv") for split in ("train", "valid", "test")}
    schemes = {PurePosixPath(name).parent for names in files.values() for name in names}
    if len(schemes) > 1:
        raise InputError(f"{folder} has the splits {' and '.join(map(str, schemes))}; keep one")
    indices = {
        split: read_numbers(folder[names[0]], whole=True, width=1)[:, 0]
        for split, names in files.items()
        if names
    }
    return split_cells(folder, indices, count) if indices else None

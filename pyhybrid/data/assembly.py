"""From a span of a stored block to graphs as training sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyhybrid.data.cells import is_none
from pyhybrid.data.encodings import Encoder, add_encodings, encoding_names
from pyhybrid.data.extras import Extras, add_extras
from pyhybrid.data.fields import FIELDS
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.kinds import encode, unusable_cells
from pyhybrid.data.manifest import Manifest
from pyhybrid.data.shards import OpenBlock
from pyhybrid.tasks import TASKS
from pyhybrid.tasks.base import Labels
from pyhybrid.tasks.column import Column


def read_column(manifest: Manifest, block: OpenBlock, name: str, span: range) -> Column:
    summary, label = manifest.labels[name], block.label(name, span)
    texts = {row: text for row, text in enumerate(label.texts) if text}
    if summary.numbers or not summary.texts:
        texts = {row: text for row, text in texts.items() if not is_none(text)}
    records = block.records[span.start : span.stop]
    if per_atom := summary.level == "node":
        records = records.repeat(block.node_counts[span.start : span.stop])
    return Column(manifest.source, name, per_atom, label.values, texts, records)


@dataclass(frozen=True)
class Assembly:
    manifest: Manifest
    targets: list[Labels]  # In the order of the columns of graph_labels, then of atom_labels.
    extras: Extras
    encoders: Sequence[Encoder]

    def graphs(self, block: OpenBlock, rows: np.ndarray, encoded: bool = True) -> Graphs:
        """Those at these rising positions in the block. All between them are read too."""
        span, encoders = range(rows[0], rows[-1] + 1), self.encoders if encoded else ()
        fields = [*FIELDS, *(name for encoder in encoders for name in encoding_names(encoder))]
        graphs = self._with_cells(block.graphs(fields, span))
        graphs, _ = self._with_labels(graphs, self._columns(block, span), block, span)
        return add_encodings(
            graphs.subset(rows - span.start), encoders, self.manifest.source, block.records[rows]
        )

    def survey(self, block: OpenBlock) -> tuple[Graphs, dict[int, str]]:
        """The block's elements and labels; and by record, why a graph cannot be used."""
        span = range(len(block))
        graphs, columns = block.graphs(["numbers", "cell"], span), self._columns(block, span)
        causes: dict[int, str] = {}
        for labels, column in zip(self.targets, columns, strict=True):
            causes |= unusable_cells(labels, column)
        graphs, lacking = self._with_labels(self._with_cells(graphs), columns, block, span)
        return graphs, causes | {int(block.records[row]): cause for row, cause in lacking.items()}

    def _columns(self, block: OpenBlock, span: range) -> list[Column]:
        return [read_column(self.manifest, block, t.config.name, span) for t in self.targets]

    def _with_cells(self, graphs: Graphs) -> Graphs:
        """A block of molecules among periodic structures is stored without them."""
        if not self.manifest.periodic or graphs.periodic:
            return graphs
        count, edges = len(graphs), graphs.rows("edge")
        shapes = {"shifts": [edges, 3], "cell": [count, 3, 3], "pbc": [count, 3]}
        return graphs.with_columns({name: np.zeros(shape) for name, shape in shapes.items()})

    def _with_labels(
        self, graphs: Graphs, columns: list[Column], block: OpenBlock, span: range
    ) -> tuple[Graphs, dict[int, str]]:
        """With the extra inputs too; and by graph, why it lacks one."""
        levels = [[np.zeros((graphs.rows(level), 0))] for level in ("graph", "node")]
        for labels, column in zip(self.targets, columns, strict=True):
            values = encode(labels, column)
            if TASKS[labels.config.kind].needs_cell:  # files often give a molecule zero stress
                values[np.linalg.det(graphs.columns["cell"]) == 0] = np.nan
            levels[labels.per_atom].append(values)
        graph_labels, atom_labels = map(np.hstack, levels)
        graphs = graphs.with_columns({"graph_labels": graph_labels, "atom_labels": atom_labels})
        names = [name for widths in self.extras.values() for name in widths]
        return add_extras(graphs, self.extras, {name: block.label(name, span) for name in names})

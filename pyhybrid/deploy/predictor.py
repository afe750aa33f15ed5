"""A trained model, ready to predict."""

import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pyhybrid._native import most_encoded_nodes
from pyhybrid.checkpoint import BEST, read_checkpoint
from pyhybrid.data import Block, Graphs
from pyhybrid.data.blocks import BLOCK_RECORDS, build_block
from pyhybrid.data.extras import add_extras
from pyhybrid.data.items import records_of
from pyhybrid.data.labels import read_named
from pyhybrid.data.objects import as_list, is_one_item, set_attribute
from pyhybrid.deploy.domain import out_of_domain
from pyhybrid.deploy.embeddings import EMBEDDING, embed
from pyhybrid.errors import InputError, some, unknown_choice
from pyhybrid.nn import Model, Target
from pyhybrid.nn.committee import Committee, error_bars
from pyhybrid.nn.profile import column_names
from pyhybrid.replay.evaluations import Replayed
from pyhybrid.tasks import TASKS


@dataclass(frozen=True)
class Screened:
    """Each record's error, and the graphs of those that have none, with their extra inputs."""

    errors: list[str]
    graphs: Graphs

    @property
    def accepted(self) -> np.ndarray:
        return np.flatnonzero([not error for error in self.errors])

    def by_record(self, target: Target, values: Any) -> list[Any]:
        """A value, or an array over its atoms, for each record; None for one with an error."""
        pieces = np.split(values, self.graphs.offsets["node"][1:-1]) if target.per_atom else values
        remaining = iter(pieces)
        return [None if error else next(remaining) for error in self.errors]


class Predictor:
    def __init__(self, model: Model | Committee) -> None:
        self.committee = Committee.of(model).eval()
        self.model = model = self.committee.models[0]
        self.graph_targets = [target.name for target in model.profile.graph_targets]
        self.atom_targets = [target.name for target in model.profile.atom_targets]
        self.inputs = [name for names in model.profile.extras.values() for name in names]
        self._evaluate = Replayed(self.committee, model, self.committee.atom_results)

    def predict(
        self,
        items: Iterable[Any] | Any,
        inputs: Mapping[str, Any] | None = None,
        embeddings: bool = False,
    ) -> dict[str, Any]:
        """Predict for a list of items, or one: SMILES, RDKit molecules, `ase.Atoms`, PyG `Data`
        or networkx graphs. `inputs` gives extra inputs that the items do not carry themselves:
        by name, a value per item, or one number for all.

        Returns an array for each graph target, and a list of arrays for each atom target.
        A committee adds its error bars, and `embeddings` a matrix called `embedding`.
        An item that cannot be used raises `InputError`.
        """
        profile, single = self.model.profile, is_one_item(items)
        values = as_list(items)
        given = {
            name: self._per_item(name, [entry] if single and np.ndim(entry) else entry, len(values))
            for name, entry in (inputs or {}).items()
        }
        of_atoms = profile.extras.get("atom_inputs", {})
        parts: dict[str, list[Any]] = {}
        for start in range(0, max(len(values), 1), BLOCK_RECORDS):
            records = records_of(values[start : start + BLOCK_RECORDS], of_atoms, profile.geometric)
            for name, entries in given.items():
                for record, entry in zip(records, entries[start:], strict=False):
                    set_attribute(record, name, entry, name in of_atoms)
            block = build_block(records, profile.geometric, profile.cutoff or 0.0, profile.layout)
            screened = self.screen(block)
            for position, error in enumerate(screened.errors, start):
                if error:
                    raise InputError(f"item {position}: {error}")
            for target, arrays in self.predict_graphs(screened.graphs, embeddings):
                for name, array in arrays.items():
                    piece = screened.by_record(target, array) if target.per_atom else array
                    parts.setdefault(name, []).append(piece)
        return {
            name: list(itertools.chain(*pieces))
            if isinstance(pieces[0], list)
            else np.concatenate(pieces)
            for name, pieces in parts.items()
        }

    def predict_graphs(
        self, graphs: Graphs, embeddings: bool = False
    ) -> list[tuple[Target, dict[str, np.ndarray]]]:
        """For each target its arrays by name, with a row per graph or per atom."""
        committee, profile = self.committee, self.model.profile
        batches = [*map(self._evaluate, graphs.batches())] or [self._no_results()]
        results = {name: np.concatenate([x[name] for x in batches]) for name in batches[0]}
        bars = results if len(committee.members) > 1 else {}
        predictions = [
            (t, TASKS[t.kind].present(t, results[t.name]) | error_bars(t, bars))
            for t in profile.targets
        ]
        if embeddings:
            predictions.append((EMBEDDING, {EMBEDDING.name: embed(committee, graphs).numpy()}))
        return predictions

    def screen(self, block: Block) -> Screened:
        labels = read_named(block, self.inputs)
        graphs, lacking = add_extras(block.graphs, self.model.profile.extras, labels)
        errors, causes = list(block.errors), self._refusals(graphs)
        causes = [cause or lacking.get(graph, "") for graph, cause in enumerate(causes)]
        for record, cause in zip(block.usable, causes, strict=True):
            errors[record] = cause
        if any(causes):
            graphs = graphs.subset(np.flatnonzero([not cause for cause in causes]))
        return Screened(errors, graphs)

    def _no_results(self) -> dict[str, np.ndarray]:
        committee, profile = self.committee, self.model.profile
        levels = profile.graph_targets, profile.atom_targets
        none = [torch.zeros(0, len(column_names(level)), dtype=torch.float64) for level in levels]
        results = committee.combine([committee.outputs(*none)] * len(committee.members))
        return {name: values.numpy() for name, values in results.items()}

    def _per_item(self, name: str, entry: Any, count: int) -> list[Any]:
        if name not in self.inputs:
            raise unknown_choice("input", name, self.inputs)
        entries = list(entry) if isinstance(entry, Iterable) else [entry] * count
        if len(entries) != count:
            raise InputError(f"the input {name!r} has {len(entries)} values for {count} items")
        return entries

    def _refusals(self, graphs: Graphs) -> list[str]:
        causes = [cause for batch in graphs.batches() for cause in out_of_domain(self.model, batch)]
        if not self.model.inputs.encoders:
            return causes
        for graph in np.flatnonzero(graphs.node_counts > most_encoded_nodes):
            causes[graph] = f"the model's encoders take at most {most_encoded_nodes:,} atoms"
        if graphs.periodic and not self.model.profile.periodic:
            for graph in np.flatnonzero(graphs.columns["pbc"].any(1)):
                causes[graph] = "it is periodic, and the model's encoders were trained on molecules"
        return causes


def load(run: str | os.PathLike[str]) -> Predictor:
    """The best model of a run folder, or the model in one of its checkpoint files."""
    path = Path(run)
    if not path.is_file() and not (path := path / BEST).is_file():
        inside = sorted(str(best.parent) for best in Path(run).glob(f"scheme-*/seed-*/{BEST}"))
        hint = f"; give the run that the study recommends, one of {some(inside)}" if inside else ""
        raise InputError(f"{os.fspath(run)} is not a run folder: there is no {path}{hint}")
    # Building a model draws initial weights, and forces need weights that autograd can keep.
    with torch.random.fork_rng([]), torch.inference_mode(False):
        saved = read_checkpoint(path)
        if "committee" in saved:
            return Predictor(Committee.from_dict(saved["committee"]))
        return Predictor(Model.from_dict(saved["model"]))

"""A trained model, ready to predict."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pyhybrid._native import most_encoded_nodes
from pyhybrid.checkpoint import BEST, read_checkpoint
from pyhybrid.data import Block, Graphs, graphs_from_items
from pyhybrid.data.blocks import BLOCK_RECORDS
from pyhybrid.deploy.domain import out_of_domain
from pyhybrid.errors import InputError
from pyhybrid.nn import Model

# By target: an array with a value per record, or a list with an array per record.
Predictions = dict[str, Any]


class Predictor:
    def __init__(self, model: Model) -> None:
        self.model = model.eval()
        self.graph_targets = [target.name for target in model.profile.graph_targets]
        self.atom_targets = [target.name for target in model.profile.atom_targets]

    def predict(self, items: Iterable[Any] | Any) -> Predictions:
        """Predict for SMILES, RDKit molecules or `ase.Atoms`: a list of them, or one.

        Returns an array for each graph target, and a list of arrays for each atom target.
        An item that cannot be used raises `InputError`.
        """
        single = (
            isinstance(items, str) or hasattr(items, "positions") or not isinstance(items, Iterable)
        )
        remaining = iter([items] if single else items)
        profile, parts = self.model.profile, []
        while chunk := list(itertools.islice(remaining, BLOCK_RECORDS)):
            block = graphs_from_items(chunk, profile.cutoff or 0.0, profile.geometric)
            predictions, errors = self.predict_block(block)
            for position, error in enumerate(errors, len(parts) * BLOCK_RECORDS):
                if error:
                    raise InputError(f"item {position}: {error}")
            parts.append(predictions)
        return {
            **{
                name: np.concatenate([[], *(p[name] for p in parts)]) for name in self.graph_targets
            },
            **{name: [atoms for p in parts for atoms in p[name]] for name in self.atom_targets},
        }

    def predict_block(self, block: Block) -> tuple[Predictions, list[str]]:
        """Predictions and errors for all records. One with an error has NaN, or None for atoms."""
        errors, accepted = self.screen(block)
        per_graph = np.full((len(errors), len(self.graph_targets)), np.nan)
        per_atom: list[Any] = [None] * len(errors)
        pending = np.array(block.usable, int)[accepted]
        with torch.inference_mode():
            for batch in block.graphs.batches(accepted):
                of_graphs, of_atoms = (values.numpy() for values in self.model(batch))
                done, pending = pending[: len(of_graphs)], pending[len(of_graphs) :]
                per_graph[done] = of_graphs
                pieces = np.split(of_atoms, batch["ptr"][1:-1].numpy()) if self.atom_targets else []
                for record, piece in zip(done, pieces, strict=False):
                    per_atom[record] = piece

        predictions: Predictions = dict(zip(self.graph_targets, per_graph.T, strict=True))
        for column, name in enumerate(self.atom_targets):
            predictions[name] = [None if atoms is None else atoms[:, column] for atoms in per_atom]
        return predictions, errors

    def screen(self, block: Block) -> tuple[list[str], np.ndarray]:
        """Each record's error, and the indices of the graphs that the model can take."""
        errors, causes = list(block.errors), self._refusals(block.graphs)
        for record, cause in zip(block.usable, causes, strict=True):
            errors[record] = cause
        return errors, np.flatnonzero([not cause for cause in causes])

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
        raise InputError(f"{os.fspath(run)} is not a run folder: there is no {path}")
    with torch.random.fork_rng([]):  # building a model draws initial weights
        return Predictor(Model.from_dict(read_checkpoint(path)["model"]))

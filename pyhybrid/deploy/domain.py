"""Finds the graphs that hold something which a model has never seen."""

import torch

from pyhybrid.data import ATOM_CATEGORIES, BOND_CATEGORIES, Batch
from pyhybrid.nn import Model

NODE_COLUMNS = ("atomic number", *(f"atom {name}" for name in ATOM_CATEGORIES))
EDGE_COLUMNS = tuple(f"bond {name}" for name in BOND_CATEGORIES)


def out_of_domain(model: Model, batch: Batch) -> list[str]:
    """For each graph, what is new to the model, or ""."""
    causes = [""] * (len(batch["ptr"]) - 1)
    of_edges = model.edge_embedding.features.unknown(batch)
    of_edges[:, 0] = batch["edge_index"][1, of_edges[:, 0]]
    for unknown, names in (
        (model.node_features.unknown(batch), NODE_COLUMNS),
        (of_edges, EDGE_COLUMNS),
    ):
        graphs = torch.searchsorted(batch["ptr"], unknown[:, 0].contiguous(), right=True) - 1
        for graph, (_, column, code) in zip(graphs.tolist(), unknown.tolist(), strict=True):
            causes[graph] = (
                causes[graph] or f"{_name(names[column], code)} was not seen in training"
            )
    return causes


def _name(column: str, code: int) -> str:
    if column != NODE_COLUMNS[0]:
        return f"{column} = {code}"
    from ase.data import chemical_symbols

    return f"the element {chemical_symbols[code]}"

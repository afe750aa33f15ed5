"""Finds the graphs that hold something which a model has never seen."""

import functools

import torch

from pyhybrid.data import ATOM_CATEGORIES, BOND_CATEGORIES, Batch, categories
from pyhybrid.deploy.hydrogens import STRIPPED, StrippedHydrogens
from pyhybrid.nn import Model

_stripped = functools.cache(StrippedHydrogens)
_ELEMENT = "atomic number"
_CODES = {
    "atom chirality": categories.CHIRALITIES,
    "atom hybridisation": categories.HYBRIDISATIONS,
    "bond type": categories.BOND_TYPES,
    "bond stereo": categories.BOND_STEREOS,
}


def category_names(model: Model) -> tuple[list[str], list[str]]:
    """Those of the categorical columns of nodes, and of edges."""
    layout = model.profile.layout
    if layout is None:
        of_atoms = [f"atom {name}" for name in ATOM_CATEGORIES]
        return [_ELEMENT, *of_atoms], [f"bond {name}" for name in BOND_CATEGORIES]
    of_nodes = [f"x[{i}]" for i in range(layout.get("node_codes", 0))]
    return [_ELEMENT, *of_nodes], [f"edge_attr[{i}]" for i in range(layout.get("edge_codes", 0))]


def out_of_domain(model: Model, batch: Batch) -> list[str]:
    """For each graph, what is new to the model, or ""."""
    causes = [""] * (len(batch["ptr"]) - 1)
    features = model.node_features, model.edge_embedding.features
    codes = {name: batch[name].to(f.slots.device) for f in features for name in f.categorical}
    for of_edges, level in enumerate(features):
        if not (unknown := level.unknown(codes).cpu()).numel():
            continue
        nodes = batch["edge_index"][1, unknown[:, 0]] if of_edges else unknown[:, 0].contiguous()
        graphs = torch.searchsorted(batch["ptr"], nodes, right=True) - 1
        names = category_names(model)[of_edges]
        for graph, (_, column, code) in zip(graphs.tolist(), unknown.tolist(), strict=True):
            causes[graph] = (
                causes[graph] or f"{_name(names[column], code)} was not seen in training"
            )
    if model.profile.explicit_hydrogens:
        for graph in _stripped()(batch).nonzero()[:, 0].tolist():
            causes[graph] = causes[graph] or STRIPPED
    return causes


def _name(column: str, code: int) -> str:
    if (column, code) == ("atom degree", 0):
        return "an atom without bonds, such as a counter-ion,"
    if column != _ELEMENT:
        return f"{column} = {(_CODES[column][code] or 'none') if column in _CODES else code}"
    from ase.data import chemical_symbols

    return f"the element {chemical_symbols[code]}"

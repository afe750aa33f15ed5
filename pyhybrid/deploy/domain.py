"""Finds the graphs that hold something which a model has never seen."""

import numpy as np

from pyhybrid.data import ATOM_CATEGORIES, BOND_CATEGORIES, Batch, categories
from pyhybrid.deploy.hydrogens import STRIPPED, StrippedHydrogens
from pyhybrid.nn import Model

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
    ptr = batch["ptr"].numpy()
    causes = [""] * (len(ptr) - 1)
    for of_edges, features in enumerate((model.node_features, model.edge_embedding.features)):
        if not features.categories:
            continue
        # `Features.unknown` in NumPy, whose calls cost less than torch's on one molecule.
        codes = np.column_stack([batch[name].numpy() for name in features.categorical])
        slots, starts = (x.numpy(force=True) for x in (features.slots, features.column_starts))
        if not (unseen := slots.take(codes + starts) == features.width).any():
            continue
        (rows, columns), names = unseen.nonzero(), category_names(model)[of_edges]
        nodes = batch["edge_index"].numpy()[1, rows] if of_edges else rows
        graphs = ptr.searchsorted(nodes, "right") - 1
        for graph, column, code in zip(graphs, columns, codes[unseen].tolist(), strict=True):
            causes[graph] = (
                causes[graph] or f"{_name(names[column], code)} was not seen in training"
            )
    if model.profile.explicit_hydrogens:
        hydrogenated = np.logical_or.reduceat(batch["numbers"].numpy() == 1, ptr[:-1])
        for graph in () if hydrogenated.all() else np.flatnonzero(StrippedHydrogens()(batch)):
            causes[graph] = causes[graph] or STRIPPED
    return causes


def _name(column: str, code: int) -> str:
    if (column, code) == ("atom degree", 0):
        return "an atom without bonds, such as a counter-ion,"
    if column != _ELEMENT:
        return f"{column} = {(_CODES[column][code] or 'none') if column in _CODES else code}"
    from ase.data import chemical_symbols

    return f"the element {chemical_symbols[code]}"

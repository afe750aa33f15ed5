"""Small inputs for the model tests, with made-up labels."""

import ase
import ase.build
import numpy as np
import torch

from pyhybrid.data import graphs_from_items

CUBANE = "C12C3C4C1C5C2C3C45"
SMILES = [
    "C",
    "[Na+]",
    "CC",
    "CCC",
    "CC(=O)[O-].[Na+]",
    "c1ccccc1",
    CUBANE,
    "C[C@H](N)C(=O)O",
    "C/C=C/C#N",
]
MOLECULES = ["CO2", "CH3CH2OH", "C6H6", "H2O", "CH4", "CH3COOH", "C2H2"]


def labelled(structures):
    generator = np.random.default_rng(0)
    structures = [*structures, structures[0].copy()]
    for atoms in structures:
        atoms.info = {"total": generator.normal(), "level": generator.normal(), "split": "train"}
        atoms.arrays["share"] = generator.normal(size=len(atoms))
        atoms.arrays["forces"] = generator.normal(size=(len(atoms), 3))
        atoms.arrays.pop("initial_magmoms", None)
        if atoms.pbc.all():
            atoms.info["stress"] = 0.01 * generator.normal(size=6)
    structures[-1].info["split"] = "val"
    return structures


def molecules():
    return labelled([ase.build.molecule(name) for name in MOLECULES] + [ase.Atoms("O")])


def crystals():
    """A cell far smaller than the cutoff, and triclinic ones."""
    structures = [ase.build.bulk("Cu", a=3.6)]
    for seed in range(5):
        atoms = ase.build.bulk("CuO", "rocksalt", a=4.4 + 0.1 * seed).repeat((1, 1, 1 + seed % 2))
        atoms.set_cell(atoms.cell + np.random.default_rng(seed).normal(0, 0.1, (3, 3)), True)
        atoms.rattle(0.1, seed)
        structures.append(atoms)
    return labelled(structures)


def batch_of(model, items):
    block = graphs_from_items(items, model.profile.cutoff or 0.0)
    assert not any(block.errors)
    batch = block.graphs.batch(np.arange(len(items)))
    return {name: values.to(next(model.parameters()).device) for name, values in batch.items()}


def predict(model, items):
    """Graph and atom predictions as arrays."""
    with torch.no_grad():
        return [values.detach().cpu().numpy() for values in model(batch_of(model, items))]

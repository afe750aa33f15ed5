"""Structures with the labels of ASE's effective medium theory."""

import os
from pathlib import Path

import numpy as np
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator

ROOT = Path(__file__).parents[2]
CUTOFF = 3.5
# All that the C++ programs get of the environment; tests/sanitize sets them.
SANITIZER_OPTIONS = {name: x for name, x in os.environ.items() if name.endswith("SAN_OPTIONS")}


def alloy(seed, repeats=(2, 2, 1), cubic=False):
    random = np.random.default_rng(seed)
    atoms = bulk("Cu", a=3.7, cubic=cubic) * repeats
    atoms.symbols[::3] = "Au"
    atoms.set_cell(atoms.cell @ (np.eye(3) + random.normal(0, 0.02, (3, 3))), scale_atoms=True)
    atoms.rattle(0.1, rng=random)
    return atoms


def labelled(atoms):
    results = {name: EMT().get_property(name, atoms) for name in ("energy", "forces", "stress")}
    atoms.info["level"] = atoms.get_volume() / len(atoms)
    atoms.calc = SinglePointCalculator(atoms, **results)
    return atoms

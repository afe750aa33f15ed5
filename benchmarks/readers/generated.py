"""Random molecules, crystals and graphs. The same count always gives the same ones."""

import functools
from typing import NamedTuple

import ase
import numpy as np
from rdkit import Chem

_ENDS = ("C", "F", "Cl", "N#C", "CO", "FC(F)(F)", "[O-]C(=O)", "c1ccccc1", "C1CC1", "[NH3+]C")
_LINKS = (
    *("C", "CC", "CO", "C(=O)NC", "CS(=O)(=O)", "[C@H](C)", "[C@@H](O)", "C/C=C/C", "C(C)(C)"),
    *("c1ccc(cc1)", "c1cncc(c1)", "c1ccc(s1)", "C1CCN(CC1)", "c1ccc2[nH]c(cc2c1)", "c1nnc(o1)"),
)


class RandomGraph(NamedTuple):
    x: np.ndarray
    edges: np.ndarray  # [E, 2], each once
    edge_attr: np.ndarray
    y: float

    @property
    def both_ways(self) -> tuple[np.ndarray, np.ndarray]:
        """edge_index and edge_attr."""
        return np.r_[self.edges, self.edges[:, ::-1]].T, np.r_[self.edge_attr, self.edge_attr]


def labels(count: int) -> list[float]:
    return np.random.default_rng(1).normal(size=count).round(5).tolist()


def smiles(count: int) -> list[str]:
    """Chains of common groups, of 24 heavy atoms on average; most have stereochemistry."""
    random = np.random.default_rng(0)
    return [
        "".join([random.choice(_ENDS), *random.choice(_LINKS, random.integers(3, 8)), "C"])
        for _ in range(count)
    ]


@functools.lru_cache(2)
def conformers(count: int) -> list[Chem.Mol]:
    """With hydrogens, about 45 atoms, at random places."""
    random, mols = np.random.default_rng(0), []
    for text, y in zip(smiles(count), labels(count), strict=True):
        mol = Chem.AddHs(Chem.MolFromSmiles(text))
        conformer = Chem.Conformer(mol.GetNumAtoms())
        conformer.SetPositions(_scattered(random, mol.GetNumAtoms(), 1.8)[0])
        mol.AddConformer(conformer)
        mol.SetProp("_Name", f"gdb_{len(mols) + 1}")
        mol.SetDoubleProp("y", y)
        mols.append(mol)
    return mols


def frames(count: int, atoms: int, periodic: bool) -> list[ase.Atoms]:
    """Of half to one and a half times that many atoms, with a label and charges."""
    random, made = np.random.default_rng(0), []
    for y in labels(count):
        size = random.integers(atoms // 2, atoms * 3 // 2 + 1)
        positions, side = _scattered(random, size, 2.3)
        numbers = np.sort(random.choice([1, 6, 7, 8, 30], size))
        frame = ase.Atoms(numbers, positions, cell=[side * periodic] * 3, pbc=periodic)
        frame.info["y"], frame.arrays["q"] = y, random.normal(size=size).round(5)
        made.append(frame)
    return made


def _scattered(random: np.random.Generator, atoms: int, step: float) -> tuple[np.ndarray, float]:
    """Near the points of a cubic grid; and the grid's side."""
    points = int(np.ceil(atoms ** (1 / 3)))
    places = np.stack(np.unravel_index(random.permutation(points**3)[:atoms], [points] * 3), 1)
    return (step * (places + random.uniform(0.3, 0.7, (atoms, 3)))).round(4), points * step


def plain_graphs(count: int) -> list[RandomGraph]:
    """Of 10 to 60 nodes with about four neighbours each."""
    random, made = np.random.default_rng(0), []
    for y in labels(count):
        nodes = random.integers(10, 61)
        edges = np.argwhere(np.triu(random.random((nodes, nodes)) < 4 / nodes, 1))
        x, edge_attr = random.normal(size=(nodes, 5)), random.normal(size=(len(edges), 2))
        made.append(RandomGraph(x.round(4), edges, edge_attr.round(4), y))
    return made

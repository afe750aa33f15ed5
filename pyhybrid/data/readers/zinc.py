"""The ZINC benchmark: pickles of atom types and Kekulé bonds, which become molecules again."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.readers.parts import Parts, ending_in, required
from pyhybrid.data.readers.pickles import read_pickle
from pyhybrid.data.records import Record
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.data.text import File
from pyhybrid.errors import InputError

_SPLITS = ("train", "val", "test")
# By the benchmark's code: the element, the hydrogens that it states, and the charge.
ATOM_TYPES = (
    *("C", "O", "N", "F", "CH", "S", "Cl", "O-", "NH+", "Br", "NH3+", "NH2+", "N+", "N-"),
    *("S-", "I", "P", "OH+", "NH-", "O+", "S+", "PH", "PH2", "CH2-", "P+", "SH+", "CH-", "PH+"),
)


def claims(folder: Parts) -> bool:
    return all(ending_in(folder, f"{split}.pickle") for split in _SPLITS)


def read(folder: Parts, settings: InputConfig) -> Iterator[Record]:
    """The subset of 12,000 if its indices are there, or else all."""
    subset = any(ending_in(folder, f"{split}.index") for split in _SPLITS)
    for split in _SPLITS:
        molecules = read_pickle(file := required(folder, f"{split}.pickle"))
        if not isinstance(molecules, list):
            raise InputError(f"{file} does not hold a list of molecules")
        indices = list(range(len(molecules)))
        if subset:
            indices = _indices(required(folder, f"{split}.index"), len(molecules))
        for index in indices:
            columns = {SPLIT_COLUMN: split, "index": str(index)}
            yield Record(molecules[index], f"{split} {index}", columns, steps=(_as_molecule,))


def _indices(file: File, count: int) -> list[int]:
    cells = "".join(file.lines()).replace(",", " ").split()
    for cell in cells:
        if not cell.isdecimal() or int(cell) >= count:
            raise InputError(
                f"{file}: {cell[:40]!r} is not the index of one of {count:,} molecules"
            )
    return list(map(int, cells))


def _as_molecule(record: Record) -> None:
    from rdkit import Chem

    entry, mol = record.item, Chem.RWMol()
    atoms = _atoms()
    orders = {1: Chem.BondType.SINGLE, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
    try:
        for code in entry["atom_type"].array().tolist():
            mol.AddAtom(atoms[code])
        bonds = entry["bond_type"].array()
        begins, ends = bonds.nonzero()
        for begin, end, order in (
            np.array([begins, ends, bonds[begins, ends]], int).T[begins <= ends].tolist()
        ):
            mol.AddBond(begin, end, orders[order])
        record.columns["penalized_logp"] = str(entry["logP_SA_cycle_normalized"].array().ravel()[0])
    except Exception as error:  # The pickle may have held anything.
        raise InputError(f"it is not a molecule of the benchmark ({error!r:.100})") from None
    record.item = mol.GetMol()


@functools.cache
def _atoms() -> dict[int, Any]:
    from rdkit import Chem

    atoms = {code: Chem.AtomFromSmiles(f"[{symbol}]") for code, symbol in enumerate(ATOM_TYPES)}
    for atom in atoms.values():
        atom.SetNoImplicit(False)
    return atoms

"""Tables of heavy atoms and their bonds, from SMILES and RDKit molecules."""

import re
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler

from pyhybrid.data import categories
from pyhybrid.data.atoms import type_name
from pyhybrid.data.plain_graphs import SmilesWithFeatures
from pyhybrid.data.rdkit_tables import tables_of
from pyhybrid.errors import InputError, one_line

_PARSING: Any = Chem.SmilesParserParams()
_PARSING.parseName = False  # Else "CC O" is ethane, named O.
_AS_WRITTEN: Any = Chem.SmilesParserParams()
_AS_WRITTEN.parseName = _AS_WRITTEN.sanitize = _AS_WRITTEN.removeHs = False
_FOLDING: Any = Chem.RemoveHsParameters()
_FOLDING.removeIsotopes = _FOLDING.removeDefiningBondStereo = True
_PLAIN = re.compile(r"[!-{]+")  # ASCII, with no blank and none of the extensions of CXSMILES
_CIP_STEPS = 1_250_000  # About a second; highly symmetric cages can take hours.
_REJECTIONS = (Chem.MolSanitizeException, RuntimeError)
_ABREAST = 32  # molecules


class Molecule(NamedTuple):
    atoms: np.ndarray  # A row of ATOM_COLUMNS each.
    bonds: np.ndarray


def describe_all(items: Sequence[Any]) -> list[Molecule | InputError]:
    """Several molecules take each of RDKit's steps together. Its code then stays in the
    processor's cache, which saves a quarter of the time."""
    results: dict[int, Molecule | InputError] = {}
    with rdBase.BlockLogs():
        for start in range(0, len(items), _ABREAST):
            running = dict(enumerate(map(_steps, items[start : start + _ABREAST]), start))
            while running:
                for i, steps in list(running.items()):
                    try:
                        next(steps)
                        continue
                    except StopIteration as end:
                        results[i] = end.value
                    except InputError as error:
                        results[i] = error.with_traceback(None)
                    except _REJECTIONS as error:
                        results[i] = InputError(f"RDKit rejects it: {one_line(error)}")
                    del running[i]
    return [results[i] for i in range(len(items))]


def _steps(item: Any) -> Generator[None, None, Molecule]:
    if isinstance(item, SmilesWithFeatures):
        try:
            return (yield from _steps(item.smiles))
        except (InputError, *_REJECTIONS):
            _, edge_index, x, edge_attr, *_ = item.graph
            if x is None or edge_attr is None or (x.shape[1], edge_attr.shape[1]) != (9, 3):
                raise
            return _from_ogb_features(x, edge_index, edge_attr)
    if isinstance(item, str) and (mol := _without_hydrogens(item)) is not None:
        yield
        Chem.SanitizeMol(mol)
        yield
        if "@" in item or "/" in item or "\\" in item:
            Chem.AssignStereochemistry(mol, cleanIt=True)
    else:
        mol = _folded(item)
    yield
    atoms, bonds, centres, axes = tables_of(mol)
    if centres or axes:
        yield
        rdCIPLabeler.AssignCIPLabels(mol, maxRecursiveIterations=_CIP_STEPS)
        yield
        _write_cip_codes(atoms, centres, mol.GetAtomWithIdx, categories.CHIRALITIES)
        _write_cip_codes(bonds, axes, mol.GetBondWithIdx, categories.BOND_STEREOS)
    return Molecule(atoms, bonds)


def _without_hydrogens(smiles: str) -> Chem.Mol | None:
    """Not yet sanitised. None unless it is plain SMILES, with no hydrogen atom to fold."""
    if not _PLAIN.fullmatch(smiles) or (mol := Chem.MolFromSmiles(smiles, _AS_WRITTEN)) is None:
        return None
    return mol if mol.GetNumHeavyAtoms() == mol.GetNumAtoms() else None


def _folded(item: Any) -> Chem.Mol:
    if not isinstance(item, str | Chem.Mol):
        raise InputError(f"expected a SMILES or an RDKit Mol, not {type_name(item)}")
    mol = _parse(item) if isinstance(item, str) else Chem.RemoveHs(item, _FOLDING)
    return Chem.RemoveHs(mol, _FOLDING) if mol.GetNumHeavyAtoms() < mol.GetNumAtoms() else mol


def _parse(smiles: str) -> Chem.Mol:
    smiles = smiles.strip()
    if not smiles:
        raise InputError("the SMILES is empty")
    # RDKit drops what is not ASCII at either end, and stops at a line break.
    if smiles.isascii() and smiles.isprintable():
        if (mol := Chem.MolFromSmiles(smiles, _PARSING)) is not None:
            return mol
        if (unchecked := Chem.MolFromSmiles(smiles, sanitize=False)) is not None:
            Chem.SanitizeMol(unchecked)  # Raises with the chemical cause, if there is one.
    blank = "; it has a blank in it" if len(smiles.split()) > 1 else ""
    raise InputError(f"{smiles[:80]!r} is not valid SMILES{blank}")


def _write_cip_codes(
    table: np.ndarray, marked: list[int], part_at: Callable[[int], Any], labels: Sequence[str]
) -> None:
    for i in marked:
        part = part_at(i)
        if part.HasProp("_CIPCode") and (label := part.GetProp("_CIPCode")) in labels:
            table[i, -1] = labels.index(label)


def _from_ogb_features(x: np.ndarray, edge_index: np.ndarray, edge_attr: np.ndarray) -> Molecule:
    """Without chirality, since OGB's depends on the order of the atoms."""
    number, _, _, charge, hydrogens, radicals, hybridisation, aromatic, in_ring = x.T
    kind, stereo, conjugated = edge_attr.T
    if not (np.isin(edge_index, range(len(x))).all() and np.isin(number, range(118)).all()):
        raise InputError("RDKit rejects its SMILES, and its OGB features are not of a molecule")

    def decode(codes: np.ndarray, enum: Mapping[str, int], names: str) -> np.ndarray:
        values = [int(enum[name]) for name in names.split()]
        return np.select([codes == code for code in range(len(values))], values)

    hybridisation = decode(hybridisation, Chem.HybridizationType.names, "SP SP2 SP3 SP3D SP3D2")
    kind = decode(kind, Chem.BondType.names, "SINGLE DOUBLE TRIPLE AROMATIC")
    stereo = decode(stereo, {"-": 0, "E": 1, "Z": 2}, "- Z E")
    atoms = [number + 1, charge - 5, hydrogens, radicals, hybridisation, aromatic, in_ring]
    return Molecule(
        np.column_stack([*atoms, np.zeros(len(x))]).astype(np.int32),
        np.column_stack([*edge_index, kind, conjugated, stereo]).astype(np.int32),
    )

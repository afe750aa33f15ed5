"""Files of structures, up to their elements, positions, cell and labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ase.io
import gemmi
import numpy as np
import pandas as pd
from rdkit import Chem

from benchmarks.readers import structure_files as write
from benchmarks.readers.case import Case, Facts, our_structures


def _of_atoms(atoms: ase.Atoms) -> dict[str, Any]:
    facts = {"numbers": atoms.numbers, "positions": atoms.positions, "cell": atoms.cell.array}
    return facts | {k: v for k, v in (atoms.info | atoms.arrays).items() if k in ("y", "q")}


def _ase_frames(path: Path) -> Facts:
    return list(map(_of_atoms, ase.io.read(path, ":")))


def _each(read: Callable[[Path], dict[str, Any]]) -> Callable[[Path], Facts]:
    return lambda folder: list(map(read, sorted(folder.iterdir())))


def _ase_files(format: str) -> Callable[[Path], Facts]:
    return _each(lambda path: _of_atoms(ase.io.read(path, format=format)))


def _of_mol(mol: Chem.Mol) -> dict[str, Any]:
    """By index, which is faster than `GetAtoms`."""
    atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    facts = {"numbers": list(map(Chem.Atom.GetAtomicNum, atoms))}
    if mol.HasProp("_TriposChargeType"):
        facts["charge"] = [atom.GetDoubleProp("_TriposPartialCharge") for atom in atoms]
    return facts | {"positions": mol.GetConformer().GetPositions()}


def _rdkit_sdf(path: Path) -> Facts:
    mols = Chem.SDMolSupplier(path, sanitize=False, removeHs=False)
    return [_of_mol(mol) | {"y": mol.GetDoubleProp("y")} for mol in mols]


def _rdkit_qm9(folder: Path) -> Facts:
    mols = Chem.SDMolSupplier(folder / "gdb9.sdf", sanitize=False, removeHs=False)
    return [*map(_of_mol, mols), {"y": pd.read_csv(folder / "gdb9.sdf.csv")["y"]}]


def _rdkit_mol2(path: Path) -> Facts:
    start = "@<TRIPOS>MOLECULE"
    parse = partial(
        Chem.MolFromMol2Block, sanitize=False, removeHs=False, cleanupSubstructures=False
    )
    return [_of_mol(parse(start + block)) for block in path.read_text().split(start)[1:]]


def _gemmi_cif(path: Path) -> dict[str, Any]:
    block = gemmi.cif.read(str(path))[0]
    structure = gemmi.make_small_structure_from_block(block)
    charges = list(map(float, block.find_values("_atom_site_q")))
    sites = structure.sites
    if structure.spacegroup.number > 1:
        by_label = dict(zip(block.find_values("_atom_site_label"), charges, strict=True))
        sites = structure.get_all_unit_cell_sites()
        charges = [by_label[site.label] for site in sites]
    cell = np.array(structure.cell.orth.mat.tolist()).T
    numbers, fractions = zip(*[(s.element.atomic_number, s.fract.tolist()) for s in sites])  # noqa: B905
    return {
        "numbers": numbers,
        "positions": np.array(fractions) % 1 @ cell,
        "cell": cell,
        "q": charges,
    }


def _gemmi_pdb(path: Path) -> dict[str, Any]:
    structure = gemmi.read_pdb(str(path))
    atoms, cell = gemmi.FlatStructure(structure), np.array(structure.cell.orth.mat.tolist()).T
    return {
        "numbers": atoms.elements,
        "positions": atoms.pos,
        "cell": cell,
        "b_factor": atoms.b_iso,
    }


def _case(work: str, count: int, make: Callable[[Path, int], Path], **baselines: Any) -> Case:
    return Case(work, count, make, our_structures, baselines)


# ASE is left out for CIF and PDB, where it is far behind gemmi and would take minutes.
CASES = (
    _case("{} frames of extended XYZ", 100, partial(write.frames, "a.xyz"), ASE=_ase_frames),
    _case("{} frames of ASE's .traj", 50, partial(write.frames, "a.traj"), ASE=_ase_frames),
    _case("{} molecules of a 3D SDF", 100, write.sdf, RDKit=_rdkit_sdf),
    _case("{} molecules of QM9's folder", 100, write.qm9, **{"RDKit + pandas": _rdkit_qm9}),
    _case("{} molecules of MOL2", 100, write.mol2, RDKit=_rdkit_mol2),
    _case("{} CIFs in P 1", 30, partial(write.cifs, False), gemmi=_each(_gemmi_cif)),
    _case("{} CIFs with symmetry", 30, partial(write.cifs, True), gemmi=_each(_gemmi_cif))._replace(
        ordered=False
    ),
    _case("{} PDB files", 10, partial(write.one_per_file, ".pdb", 1000), gemmi=_each(_gemmi_pdb)),
    _case("{} POSCARs", 50, partial(write.one_per_file, ".vasp", 40), ASE=_ase_files("vasp")),
)

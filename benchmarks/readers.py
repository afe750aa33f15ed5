"""From files to structures in memory, against the library that people would use alone."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import ase.io
import gemmi
from ase.build import bulk
from rdkit import Chem
from rdkit.Chem import rdDetermineBonds

from benchmarks.timing import Comparison, time_in_turns
from pyhybrid.config import InputConfig
from pyhybrid.data.sources import open_source
from pyhybrid.sample import SAMPLE_PATH

_SYMMETRIC = """data_x
_cell_length_a 24
_cell_length_b 24
_cell_length_c 24
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 90
_symmetry_space_group_name_H-M 'F m -3 m'
loop_
_atom_site_label
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
Zn1 0.29 0.21 0.21
O1 0.28 0.22 0.13
C1 0.31 0.12 0.04
"""


def _ours(path: Path) -> None:
    for record in open_source(path, InputConfig()).records():
        record.complete()
        assert not record.error, record.error


def _write_sdf(path: Path, frames: list[ase.Atoms]) -> None:
    with Chem.SDWriter(str(path)) as writer:
        for atoms in frames:
            rows = [f"{a.symbol} {a.x:.4f} {a.y:.4f} {a.z:.4f}" for a in atoms]
            mol = Chem.MolFromXYZBlock("\n".join([str(len(atoms)), "", *rows]))
            rdDetermineBonds.DetermineConnectivity(mol)
            mol.SetDoubleProp("gap", atoms.info["gap"])
            writer.write(mol)


def _rdkit(path: Path) -> None:
    for mol in Chem.SDMolSupplier(str(path), sanitize=False, removeHs=False):
        numbers = [atom.GetAtomicNum() for atom in mol.GetAtoms()]
        _ = numbers, mol.GetConformer().GetPositions(), mol.GetPropsAsDict()


def _gemmi(path: Path) -> None:
    structure = gemmi.read_small_structure(str(path))
    for site in structure.get_all_unit_cell_sites():
        _ = site.element.atomic_number, site.orth(structure.cell).tolist()


def _each(read: Callable[[Path], object]) -> Callable[[Path], object]:
    return lambda folder: [read(path) for path in folder.iterdir()]


def run() -> Iterator[Comparison]:
    frames = ase.io.read(SAMPLE_PATH, ":1000")
    cell = bulk("NaCl", "rocksalt", 5.6, cubic=True) * (3, 3, 2)
    with tempfile.TemporaryDirectory() as scratch:
        xyz, sdf, plain, symmetric = (Path(scratch, n) for n in ("a.xyz", "a.sdf", "p1", "fm3m"))
        ase.io.write(xyz, frames)
        _write_sdf(sdf, frames)
        plain.mkdir()
        symmetric.mkdir()
        for i in range(10):
            ase.io.write(plain / f"{i}.cif", cell)
            (symmetric / f"{i}.cif").write_text(_SYMMETRIC)
        libraries = {"ASE": _each(ase.io.read), "gemmi": _each(_gemmi)}
        for work, path, baselines in [
            ("1,000 frames of extended XYZ", xyz, {"ASE": lambda path: ase.io.read(path, ":")}),
            ("1,000 molecules of a 3D SDF", sdf, {"RDKit": _rdkit}),
            ("10 CIFs of 144 atoms in P1", plain, libraries),
            ("10 CIFs of 320 atoms in Fm-3m", symmetric, libraries),
        ]:
            rivals = {"ours": _ours, **baselines}
            seconds = time_in_turns({k: functools.partial(f, path) for k, f in rivals.items()}, 5)
            for name in baselines:
                yield Comparison(f"reading {work}", name, seconds[name], seconds["ours"], 1)

"""Writes generated structures in each format."""

from pathlib import Path

import ase.io
import numpy as np
from rdkit import Chem

from benchmarks.readers import generated

_GROUPS = ("F m -3 m", "P 21/c", "P n m a", "I 4/m m m", "C 2/c")


def frames(name: str, folder: Path, count: int) -> Path:
    ase.io.write(path := folder / name, generated.frames(count, 40, periodic=True))
    return path


def sdf(folder: Path, count: int) -> Path:
    with Chem.SDWriter(path := folder / "gdb9.sdf") as writer:
        for mol in generated.conformers(count):
            writer.write(mol)
    return path


def qm9(folder: Path, count: int) -> Path:
    sdf(folder, count)
    rows = (f"gdb_{i},{y}\n" for i, y in enumerate(generated.labels(count), 1))
    (folder / "gdb9.sdf.csv").write_text("mol_id,y\n" + "".join(rows))
    (folder / "uncharacterized.txt").write_text("\n" * 9 + f"{count + 1}\n")
    return folder


def mol2(folder: Path, count: int) -> Path:
    lines = []
    for mol in generated.conformers(count):
        lines += ["@<TRIPOS>MOLECULE", "a", f"{mol.GetNumAtoms()} {mol.GetNumBonds()}"]
        lines += ["SMALL", "USER_CHARGES", "", "@<TRIPOS>ATOM"]
        for i, (x, y, z) in enumerate(mol.GetConformer().GetPositions()):
            symbol = mol.GetAtomWithIdx(i).GetSymbol()
            kind = symbol + ".3" * (symbol in "CNOS")
            lines.append(f"{i + 1} {symbol} {x:.4f} {y:.4f} {z:.4f} {kind} 1 LIG {x / 9:.4f}")
        ends = np.argwhere(np.triu(Chem.GetAdjacencyMatrix(mol))) + 1
        lines += ["@<TRIPOS>BOND", *(f"{i} {a} {b} 1" for i, (a, b) in enumerate(ends.tolist(), 1))]
    (path := folder / "a.mol2").write_text("\n".join(lines) + "\n")
    return path


def cifs(symmetric: bool, folder: Path, count: int) -> Path:
    """With charges. Either about 150 sites in P 1, or about 6 in one of five other groups."""
    random = np.random.default_rng(0)
    for i, frame in enumerate(generated.frames(count, 6 if symmetric else 150, periodic=True)):
        side, group, fractions = frame.cell[0, 0], "P 1", frame.get_scaled_positions()
        if symmetric:  # The cell is so large that no images meet.
            side, group = 400, _GROUPS[i % len(_GROUPS)]
            fractions = random.permuted(np.arange(1, 61) / 251)[: fractions.size].reshape(-1, 3)
        lines = ["data_a", f"_symmetry_space_group_name_H-M '{group}'"]
        lines += [f"_cell_length_{axis} {side:.4f}" for axis in "abc"]
        lines += [f"_cell_angle_{angle} 90" for angle in ("alpha", "beta", "gamma")]
        columns = ("label", "type_symbol", "fract_x", "fract_y", "fract_z", "occupancy", "q")
        lines += ["loop_", *(f"_atom_site_{column}" for column in columns)]
        sites = zip(frame.symbols, fractions.tolist(), frame.arrays["q"], strict=True)
        for j, (symbol, (x, y, z), q) in enumerate(sites):
            lines.append(f"{symbol}{j} {symbol} {x:.6f} {y:.6f} {z:.6f} 1.0 {q}")
        (folder / f"{i:05}.cif").write_text("\n".join(lines) + "\n")
    return folder


def one_per_file(suffix: str, atoms: int, folder: Path, count: int) -> Path:
    for i, frame in enumerate(generated.frames(count, atoms, periodic=True)):
        ase.io.write(folder / f"{i:05}{suffix}", frame)
    return folder

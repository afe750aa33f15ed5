"""PDB and mmCIF files, through gemmi. Each model is a record."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.records import Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line

_ALTERNATIVES = "of atoms with alternative locations, only the first was kept"
_NO_CRYSTAL = "the crystal's cell was left out, since the atoms fill only a part of it"


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    crystal = ""
    lines: list[str] = []
    for line in file.lines(errors="replace"):
        if line.startswith(("ATOM", "HETATM")):
            lines.append(line)
        elif lines and line.startswith(("END", "MODEL", "CRYST1")):
            yield _deferred(crystal, lines, file)
            lines = []
        if line.startswith("CRYST1"):
            crystal = line
    if lines:
        yield _deferred(crystal, lines, file)


def _deferred(crystal: str, lines: list[str], file: File) -> Record:
    step = functools.partial(_parse, "".join([crystal, *lines]))
    notes = _notes(any(line[16:17].strip() for line in lines), crystal[55:66])
    return Record(name=file.stem, steps=(step,), size=len(lines), notes=notes)


def _parse(text: str, record: Record) -> None:
    import gemmi

    try:
        structure = gemmi.read_pdb_string(text)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"it is not valid PDB: {one_line(error)}") from None
    _fill(structure, structure[0], record)


def read_mmcif(text: str, file: File) -> Iterator[Record]:
    import gemmi

    try:
        structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
    except (ValueError, RuntimeError) as error:
        yield Record(name=file.stem, error=f"it is not valid mmCIF: {error}")
        return
    for model in structure:
        notes = _notes(any(site.atom.has_altloc() for site in model.all()), structure.spacegroup_hm)
        record = Record(name=structure.name, size=model.count_atom_sites(), notes=notes)
        record.steps = (functools.partial(_fill, structure, model),)
        record.complete()
        yield record


def _has_symmetry(space_group: str) -> bool:
    return space_group.replace(" ", "").strip() not in ("", "P1")


def _notes(alternatives: bool, space_group: str) -> tuple[str, ...]:
    return (_ALTERNATIVES,) * alternatives + (_NO_CRYSTAL,) * _has_symmetry(space_group)


def _fill(structure: Any, model: Any, record: Record) -> None:
    import ase

    atoms = []
    for chain in model:
        first: dict[str, str] = {}  # by residue
        for residue in chain:
            place = str(residue.seqid)
            atoms += [
                atom
                for atom in residue
                if not atom.has_altloc() or first.setdefault(place, atom.altloc) == atom.altloc
            ]
    # gemmi gathers the atoms of a residue, even if the file scatters them.
    if len({atom.serial for atom in atoms}) == len(atoms):
        atoms.sort(key=lambda atom: atom.serial)
    numbers = [atom.element.atomic_number for atom in atoms]
    if 0 in numbers:
        raise InputError(f"its atom {atoms[numbers.index(0)].name!r} has no known element")
    boxed = structure.cell.is_crystal() and structure.cell.volume > 0  # VMD writes zeros for none.
    periodic = boxed and not _has_symmetry(structure.spacegroup_hm)
    record.item = ase.Atoms(
        numbers=numbers,
        positions=np.reshape([atom.pos.tolist() for atom in atoms], (-1, 3)),
        cell=np.array(structure.cell.orth.mat.tolist()).T if periodic else None,
        pbc=periodic,
    )
    # gemmi holds them in single precision.
    record.set_array("b_factor", np.array([atom.b_iso for atom in atoms]).round(4)[:, None])

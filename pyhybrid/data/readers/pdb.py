"""PDB and mmCIF files, through gemmi. Each model is a record."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.atoms import PERIODIC, Structure
from pyhybrid.data.records import Record
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line

_ALTERNATIVES = "of atoms with alternative locations, only the first was kept"
_NO_CRYSTAL = "the crystal's cell was left out, since the atoms fill only a part of it"
_NO_ATOM = re.compile(r"\n(?!ATOM|HETATM)[^\n]*")
_LOCATED = re.compile(r"\n.{16}\S")
_DEUTERIUM = 119  # in gemmi's numbering


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    crystal = ""
    for section in file.sections("END|MODEL|CRYST1"):
        if section.startswith("CRYST1"):
            crystal = section[: section.find("\n")]
        if atoms := _NO_ATOM.sub("", f"\n{section}"):
            step = functools.partial(_parse, f"{crystal}{atoms}\n".removeprefix("\n"))
            notes = _notes(bool(_LOCATED.search(atoms)), crystal[55:66])
            yield Record(name=file.stem, steps=(step,), size=len(atoms) // 80, notes=notes)


def _parse(text: str, record: Record) -> None:
    import gemmi

    try:
        structure = gemmi.read_pdb_string(text)
        atoms = gemmi.FlatStructure(structure)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"it is not valid PDB: {one_line(error)}") from None
    _fill(structure, atoms, slice(None), record)


def read_mmcif(text: str, file: File) -> Iterator[Record]:
    import gemmi

    try:
        structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
        atoms = gemmi.FlatStructure(structure)
    except (ValueError, RuntimeError) as error:
        yield Record(name=file.stem, error=f"it is not valid mmCIF: {error}")
        return
    rows = slice(0, 0)
    for model in structure:
        rows = slice(rows.stop, rows.stop + model.count_atom_sites())
        notes = _notes(bool(atoms.altlocs[rows].any()), structure.spacegroup_hm)
        record = Record(name=structure.name, size=rows.stop - rows.start, notes=notes)
        record.steps = (functools.partial(_fill, structure, atoms, rows),)
        record.complete()
        yield record


def _has_symmetry(space_group: str) -> bool:
    return space_group.replace(" ", "").strip() not in ("", "P1")


def _notes(alternatives: bool, space_group: str) -> tuple[str, ...]:
    return (_ALTERNATIVES,) * alternatives + (_NO_CRYSTAL,) * _has_symmetry(space_group)


def _fill(structure: Any, atoms: Any, model: slice, record: Record) -> None:
    """`atoms` is gemmi's FlatStructure, in which the model has these rows."""
    rows = _first_locations(atoms, model)
    serials = atoms.serials[rows]
    # gemmi gathers the atoms of a residue, even if the file scatters them.
    if (serials[1:] < serials[:-1]).any() and len(np.unique(serials)) == len(rows):
        rows = rows[serials.argsort()]
    numbers = atoms.elements[rows].astype(int)
    numbers[numbers == _DEUTERIUM] = 1
    if not numbers.all():
        name = atoms.atom_names[rows[numbers.argmin()]].tobytes().partition(b"\0")[0]
        raise InputError(f"its atom {name.decode(errors='replace')!r} has no known element")
    record.item = Structure(numbers, atoms.pos[rows])
    boxed = structure.cell.is_crystal() and structure.cell.volume > 0  # VMD writes zeros for none.
    if boxed and not _has_symmetry(structure.spacegroup_hm):
        cell = np.array(structure.cell.orth.mat.tolist()).T
        record.item = record.item._replace(cell=cell, pbc=PERIODIC)
    # gemmi holds them in single precision.
    record.set_array("b_factor", atoms.b_iso[rows].astype(float).round(4)[:, None])


def _first_locations(atoms: Any, model: slice) -> np.ndarray:
    """The rows without those of a residue's other alternative locations."""
    rows, locations = np.arange(*model.indices(len(atoms.altlocs))), atoms.altlocs[model]
    if not len(located := np.flatnonzero(locations)):
        return rows
    names = atoms.chain_ids[model]
    chains = np.r_[0, (names[1:] != names[:-1]).any(1).cumsum()]
    residues = np.c_[chains, atoms.resnums[model], atoms.icodes[model]][located]
    _, first, residue = np.unique(residues, return_index=True, return_inverse=True, axis=0)
    others = locations[located] != locations[located[first]][residue.ravel()]
    return np.delete(rows, located[others])

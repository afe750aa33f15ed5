"""Predictions as the structures that they belong to: extended XYZ, or CIF."""

import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pyhybrid.data.atoms import Structure
from pyhybrid.data.own_tables import ERROR, PREDICTED
from pyhybrid.data.readers.xyz import GEOMETRY_KEYS
from pyhybrid.data.records import Record
from pyhybrid.data.text import File, open_text
from pyhybrid.deploy.results import Results, Writer, identified
from pyhybrid.errors import InputError
from pyhybrid.files import atomic_path

_MARK = "# Predictions of pyhybrid\n"
_CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")


def _structures(results: Results) -> Iterator[tuple[str, Any]]:
    """Names and ase.Atoms. A record that could not be read is an empty one that holds the error."""
    for block, screened, predictions in results:
        added = [
            (_word(PREDICTED + name), target.per_atom, screened.by_record(target, values))
            for target, arrays in predictions
            for name, values in arrays.items()
        ]
        for position, record in enumerate(block.records):
            atoms = _structure(record, {ERROR, *(name for name, _, _ in added)})
            if error := screened.errors[position]:
                atoms.info[ERROR] = error
            for name, per_atom, values in () if error else added:
                (atoms.arrays if per_atom else atoms.info)[name] = values[position]
            yield record.name, atoms


def _structure(record: Record, reserved: set[str]) -> Any:
    """With its keys as they were written, and none of the reserved names."""
    import ase

    atoms = record.item.as_atoms() if isinstance(record.item, Structure) else ase.Atoms()
    cells = {_word(key): " ".join(text.split()) for key, text in identified(record).items()}
    atoms.info = {key: text for key, text in cells.items() if text}
    for name, values in record.arrays.items():
        if name not in atoms.arrays and name.removeprefix("atom_") not in atoms.arrays:
            atoms.arrays[_word(name)] = values[:, 0] if values.shape[1] == 1 else values
    for entries in (atoms.info, atoms.arrays):
        for name in [name for name in entries if name in reserved or name.lower() in GEOMETRY_KEYS]:
            entries[f"input_{name}"] = entries.pop(name)
    return atoms


def _word(name: str) -> str:
    return re.sub(r"""[\s:="']+""", "_", name)


def _write_frames(out: Path, results: Results) -> None:
    from ase.io.extxyz import write_extxyz

    with atomic_path(out) as scratch, open_text(scratch, "wt", "utf-8") as file:
        for _, atoms in _structures(results):
            write_extxyz(file, atoms, write_results=False)


def _wrote_frames(path: Path) -> bool:
    comment = "".join(itertools.islice(File(path).lines(), 1, 2))
    return bool(re.search(rf"[ :\"]{PREDICTED}|^(Lattice|Properties)=.* {ERROR}=\"", comment))


def _cif_blocks(results: Results) -> Iterator[tuple[str, str]]:
    """Each with a name of its own that also suits a file."""
    taken: set[str] = set()
    for number, (name, atoms) in enumerate(_structures(results), 1):
        name = re.sub(r"[^A-Za-z0-9_.+-]|^\.", "_", name)[:200] or str(number)
        while name.lower() in taken:
            name += f"_{number}"
        taken.add(name.lower())
        if atoms.pbc.any() and not atoms.pbc.all():
            raise InputError(
                f"record {number} is a slab or a wire, which CIF cannot hold; use .xyz"
            )
        yield name, _cif_block(name, atoms)


def _cif_block(name: str, atoms: Any) -> str:
    """In P 1, with the atoms in the order of the predictions."""
    from gemmi import cif

    block = (document := cif.Document()).add_new_block(name)
    for key, value in atoms.info.items():
        for tag, cells in _cif_columns(key, np.asarray(value)[None]).items():
            block.set_pair(f"_{tag}", cells[0])
    if not len(atoms):
        return document.as_string()
    prefix, coordinates = "Cartn", atoms.positions
    if atoms.pbc.all() and atoms.cell.volume > 0:
        for tag, value in zip(_CELL, atoms.cell.cellpar(), strict=True):
            block.set_pair(f"_cell_{tag}", f"{value:.10f}")
        block.set_pair("_symmetry_space_group_name_H-M", "'P 1'")
        block.init_loop("_symmetry_equiv_pos_", ["as_xyz"]).add_row(["x,y,z"])
        # Lengths and angles stand for a right-handed cell; a left-handed one would be mirrored.
        prefix = "fract"
        coordinates = atoms.cell.scaled_positions(atoms.positions) * atoms.cell.handedness
    symbols = atoms.get_chemical_symbols()
    columns = {"label": [f"{s}{i}" for i, s in enumerate(symbols, 1)], "type_symbol": symbols}
    for axis, values in zip("xyz", coordinates.T, strict=True):
        columns[f"{prefix}_{axis}"] = [f"{value:.10f}" for value in values]
    for key, values in atoms.arrays.items():
        # Three columns of the input are taken for vectors, which hold in its own axes only.
        if key.startswith(PREDICTED) or (key != "numbers" and values.shape[1:] != (3,)):
            columns = columns | _cif_columns(key, values) | columns
    block.init_loop("_atom_site_", list(columns)).set_all_values(list(columns.values()))
    return document.as_string()


def _cif_columns(name: str, values: np.ndarray) -> dict[str, list[str]]:
    from gemmi import cif

    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    columns = values.reshape(len(values), -1).T.tolist()
    return {
        f"{name}_{i}" if len(columns) > 1 else name: [cif.quote(str(cell)) for cell in cells]
        for i, cells in enumerate(columns)
    }


def _write_cif(out: Path, results: Results) -> None:
    with atomic_path(out) as scratch, open_text(scratch, "wt", "utf-8") as file:
        file.write(_MARK)
        file.writelines(f"{text}\n" for _, text in _cif_blocks(results))


def _write_cif_archive(out: Path, results: Results) -> None:
    with (
        atomic_path(out) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = _MARK.encode()
        for name, text in _cif_blocks(results):
            archive.writestr(f"{name}.cif", text)


def _wrote_cif_archive(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return archive.comment == _MARK.encode()


FRAMES = Writer(_write_frames, _wrote_frames)
CIF = Writer(_write_cif, lambda path: next(File(path).lines(), "") == _MARK)
CIF_ARCHIVE = Writer(_write_cif_archive, _wrote_cif_archive)
